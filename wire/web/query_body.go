package web

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const byteOrderMark = "\uFEFF"

// queryBody is what a request to /api/query asks for.
type queryBody struct {
	sql, database  string
	parameters     []jsontext.Value
	startup        []settings.Setting
	values, format string
}

func readQueryBody(data []byte) (*queryBody, error) {
	b := &queryBody{database: catalog.FirstDatabase}
	err := b.readObject(jsontext.NewDecoder(bytes.NewBuffer(bytes.TrimPrefix(data, []byte(byteOrderMark)))))
	switch syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err); {
	case isSyntax && syntax.Err == jsontext.ErrDuplicateName:
		return nil, invalid("the member %.100q is given twice", syntax.JSONPointer.LastToken())
	case isSyntax:
		return nil, notQuery("it is not valid JSON after %d bytes: %v", syntax.ByteOffset, syntax.Err)
	case err != nil:
		return nil, err
	case b.sql == "":
		return nil, notQuery(`it has no "sql"`)
	case b.format == "csv" && b.values == "json":
		return nil, invalid(`the values of the format "csv" cannot be "json"`)
	}
	return b, nil
}

func notQuery(reason string, args ...any) error {
	return invalid("the body is not a query: "+reason, args...).WithHint(`Send one JSON object, such as {"sql":"SELECT 1"}.`)
}

func (b *queryBody) readObject(in *jsontext.Decoder) error {
	if in.PeekKind() != '{' {
		return notQuery("it is no JSON object")
	}
	err := eachItem(in, func() error {
		name, err := in.ReadToken()
		if err != nil {
			return err
		}
		return b.readMember(name.String(), in)
	})
	if err != nil {
		return err
	} else if _, err := in.ReadToken(); err != io.EOF {
		return notQuery("more follows its object")
	}
	return nil
}

// eachItem calls read before each member or element of the object or the array that comes next.
func eachItem(in *jsontext.Decoder, read func() error) error {
	_, err := in.ReadToken()
	for err == nil && in.PeekKind() != '}' && in.PeekKind() != ']' {
		err = read()
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}

func (b *queryBody) readMember(name string, in *jsontext.Decoder) (err error) {
	switch name {
	case "sql":
		err = readString(name, in, &b.sql)
	case "database":
		err = readString(name, in, &b.database)
	case "application_name", "max_staleness":
		b.startup = append(b.startup, settings.Setting{Name: name})
		err = readString(name, in, &b.startup[len(b.startup)-1].Value)
	case "values":
		err = readString(name, in, &b.values, "json", "text")
	case "format":
		err = readString(name, in, &b.format, "json", "csv")
	case "parameters":
		err = b.readParameters(in)
	default:
		err = invalid("the member %.100q is unknown", name).WithHint("The members are sql, parameters, database, application_name, max_staleness, values and format.")
	}
	return err
}

// readString takes null for a member that is left out.
func readString(name string, in *jsontext.Decoder, text *string, choices ...string) error {
	token, err := in.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	} else if token.Kind() != '"' {
		return invalid("the member %q must be a string", name)
	}
	if *text = token.String(); choices != nil && !slices.Contains(choices, *text) {
		return invalid(`the member %q must be "%s", not %.100q`, name, strings.Join(choices, `" or "`), *text)
	}
	return types.CheckEncoding([]byte(*text))
}

func (b *queryBody) readParameters(in *jsontext.Decoder) error {
	if in.PeekKind() != '[' {
		if token, err := in.ReadToken(); err != nil || token.Kind() == 'n' {
			return err
		}
		return invalid(`the member "parameters" must be an array`)
	}
	return eachItem(in, func() error {
		if len(b.parameters) == parse.MaxParams {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a statement can have at most %d parameters", parse.MaxParams)
		}
		value, err := in.ReadValue()
		b.parameters = append(b.parameters, value.Clone())
		return err
	})
}
