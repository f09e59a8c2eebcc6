package types

import (
	"bytes"
	"encoding/hex"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// UUIDBytes is the size of a UUID.
const UUIDBytes = 16

// parseUUID takes 32 digits, perhaps in braces, with a hyphen or none after each four.
func parseUUID(text []byte) (Value, error) {
	s, braced := cutByte(text, '{')
	var id [UUIDBytes]byte
	for at := 0; at < len(id); at += 2 {
		if at > 0 {
			s, _ = cutByte(s, '-')
		}
		if n, _ := hex.Decode(id[at:], s[:min(len(s), 4)]); n != 2 {
			return Value{}, invalidSyntax(UUID, text)
		}
		s = s[4:]
	}
	if s, closed := cutByte(s, '}'); closed != braced || len(s) > 0 {
		return Value{}, invalidSyntax(UUID, text)
	}
	return TextValue(string(id[:])), nil
}

func appendUUID(dst []byte, id string) []byte {
	for at := range len(id) {
		if at >= 4 && at <= 10 && at%2 == 0 {
			dst = append(dst, '-')
		}
		dst = hex.AppendEncode(dst, []byte{id[at]})
	}
	return dst
}

func parseBytea(text []byte) (Value, error) {
	decode := AppendUnescaped
	if digits, found := bytes.CutPrefix(text, []byte(`\x`)); found {
		decode, text = AppendFromHex, digits
	}
	data, err := decode(nil, text)
	return TextValue(string(data)), err
}

// AppendFromHex appends the bytes that pairs of hexadecimal digits stand for. Space may part the pairs.
func AppendFromHex(dst, text []byte) ([]byte, error) {
	for {
		if text = bytes.TrimLeft(text, " \t\r\n"); len(text) == 0 {
			return dst, nil
		}
		var value byte
		for at := range 2 {
			if at == len(text) {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
			}
			digit := digitValue(text[at])
			if digit >= 16 {
				char, _ := utf8.DecodeRune(text[at:])
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid hexadecimal digit: "%c"`, char)
			}
			value = value<<4 | digit
		}
		dst, text = append(dst, value), text[2:]
	}
}

// AppendUnescaped appends the bytes of text in which a backslash starts \\ or three octal digits.
func AppendUnescaped(dst, text []byte) ([]byte, error) {
	for {
		plain, rest, found := bytes.Cut(text, []byte(`\`))
		switch dst = append(dst, plain...); {
		case !found:
			return dst, nil
		case len(rest) > 0 && rest[0] == '\\':
			dst, text = append(dst, '\\'), rest[1:]
		case len(rest) >= 3 && rest[0]-'0' < 4 && rest[1]-'0' < 8 && rest[2]-'0' < 8:
			dst, text = append(dst, (rest[0]-'0')<<6|(rest[1]-'0')<<3|(rest[2]-'0')), rest[3:]
		default:
			return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
	}
}
