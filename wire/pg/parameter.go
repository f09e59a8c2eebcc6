package pg

import (
	"fmt"

	"github.com/troupe-db/troupe/internal/format/pgbinary"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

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

func (c *conn) decodeArguments(portal string, params []types.Type, values [][]byte, formats formatCodes) ([]expr.Const, error) {
	if err := formats.validate(); err != nil {
		return nil, err
	}
	arguments := make([]expr.Const, len(params))
	for i, t := range params {
		value, err := c.decodeArgument(t, values[i], formats.at(i))
		if err != nil {
			return nil, inParameter(err, portal, i+1)
		}
		arguments[i] = expr.Const{Value: value, T: t}
	}
	return arguments, nil
}

func (c *conn) decodeArgument(t types.Type, data []byte, format int16) (types.Value, error) {
	switch {
	case data == nil:
		return types.Null, nil
	case format == binaryFormat:
		return pgbinary.Decode(t, data)
	default:
		return c.session.Clock().ParseText(t, data)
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
