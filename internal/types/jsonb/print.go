package jsonb

import "github.com/go-json-experiment/json/jsontext"

// AppendText appends v as PostgreSQL prints it.
func (v Value) AppendText(dst []byte) []byte {
	switch v.Kind() {
	case Null:
		return append(dst, "null"...)
	case String:
		return AppendQuoted(dst, v.Scalar())
	case Number:
		return append(dst, v.Scalar()...)
	case False:
		return append(dst, "false"...)
	case True:
		return append(dst, "true"...)
	}
	pair := v.brackets()
	dst = append(dst, pair[0])
	first := len(dst)
	for key, member := range v.Members() {
		if len(dst) > first {
			dst = append(dst, ", "...)
		}
		dst = member.AppendText(v.appendKey(dst, key))
	}
	return append(dst, pair[1])
}

func (v Value) brackets() string {
	if v.Kind() == Object {
		return "{}"
	}
	return "[]"
}

func (v Value) appendKey(dst, key []byte) []byte {
	if v.Kind() != Object {
		return dst
	}
	return append(AppendQuoted(dst, key), ": "...)
}

// AppendUnquoted appends a string's characters, or any other value's text.
func (v Value) AppendUnquoted(dst []byte) []byte {
	if v.Kind() == String {
		return append(dst, v.Scalar()...)
	}
	return v.AppendText(dst)
}

// AppendPretty appends v with a line for each member.
func (v Value) AppendPretty(dst []byte) ([]byte, error) { return v.appendIndented(dst, 0) }

func (v Value) appendIndented(dst []byte, level int) (_ []byte, err error) {
	if len(dst) > MaxBytes {
		return nil, tooLarge()
	}
	if v.Kind().IsScalar() {
		return v.AppendText(dst), nil
	}
	pair := v.brackets()
	dst = append(dst, pair[0])
	first := len(dst)
	for key, member := range v.Members() {
		if len(dst) > first {
			dst = append(dst, ',')
		}
		if dst, err = member.appendIndented(v.appendKey(appendLineStart(dst, level+1), key), level+1); err != nil {
			return nil, err
		}
	}
	return append(appendLineStart(dst, level), pair[1]), nil
}

func appendLineStart(dst []byte, level int) []byte {
	dst = append(dst, '\n')
	for range level {
		dst = append(dst, "    "...)
	}
	return dst
}

// AppendQuoted appends UTF-8 text as a JSON string, with the fewest escapes.
func AppendQuoted(dst, text []byte) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // It fails only on invalid UTF-8.
	return dst
}
