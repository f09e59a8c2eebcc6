package pg

import (
	"fmt"

	"github.com/troupe-db/troupe/internal/format/pgbinary"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// parameter is a type as the client sends it and as the statement takes it.
type parameter struct {
	oid uint32
	t   types.Type
}

// isInferred reports whether a client that declares this OID leaves the type to the server.
func isInferred(oid uint32) bool { return oid == 0 || oid == pgtype.UnknownOID }

func declaredTypes(oids []uint32) ([]types.Type, error) {
	declared := make([]types.Type, len(oids))
	for i, oid := range oids {
		t, ok := pgtype.TypeOf(oid)
		if !ok && !isInferred(oid) || t.Kind == types.Record || t.Of == types.Record {
			return nil, sqlerr.Unsupported("the type with OID %d, declared for parameter $%d,", oid, i+1)
		}
		declared[i] = t
	}
	return declared, nil
}

// parametersOf pairs the described types with the OIDs that the client declared, if any.
func parametersOf(declared []uint32, described []types.Type) []parameter {
	params := make([]parameter, len(described))
	for i, t := range described {
		params[i] = parameter{oid: pgtype.OID(t), t: t}
		if i < len(declared) && !isInferred(declared[i]) {
			params[i].oid = declared[i]
		}
	}
	return params
}

func splitParameters(params []parameter) (oids []uint32, declared []types.Type) {
	for _, p := range params {
		oids, declared = append(oids, p.oid), append(declared, p.t)
	}
	return oids, declared
}

func (c *conn) decodeArguments(portal string, params []parameter, values [][]byte, formats formatCodes) ([]expr.Const, error) {
	if err := formats.validate(); err != nil {
		return nil, err
	}
	arguments := make([]expr.Const, len(params))
	for i, p := range params {
		value, err := c.decodeArgument(p, values[i], formats.at(i))
		if err != nil {
			return nil, inParameter(err, portal, i+1)
		}
		arguments[i] = expr.Const{Value: value, T: p.t}
	}
	return arguments, nil
}

func (c *conn) decodeArgument(p parameter, data []byte, format int16) (types.Value, error) {
	switch {
	case data == nil:
		return types.Null, nil
	case format == binaryFormat:
		return pgbinary.Decode(p.t, data)
	default:
		return c.session.Clock().ParseText(p.t, data)
	}
}

func inParameter(err error, portal string, number int) error {
	e := *sqlerr.From(err)
	if err == pgbinary.ErrFormat {
		e.Message = fmt.Sprintf("%s in bind parameter %d", e.Message, number)
	}
	e.Where = fmt.Sprintf("unnamed portal parameter $%d", number)
	if portal != "" {
		e.Where = fmt.Sprintf(`portal "%s" parameter $%d`, portal, number)
	}
	return &e
}
