package expr

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"hash/crc32"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// byteFunctions are those that only bytea has. It shares the others with text.
func byteFunctions() []function {
	const text, bytea, integer = types.Text, types.Bytea, types.Int
	return []function{
		define("length", integer, measure(byteCount), bytea).neverFailing(),
		define("octet_length", integer, measure(byteCount), bytea).neverFailing(),
		define("bit_length", integer, measure(bitCount), bytea).neverFailing(),
		define("position", integer, position(0, 1), bytea, bytea).neverFailing(),
		define("get_byte", integer, getByte, bytea, integer),
		define("set_byte", bytea, setByte, bytea, integer, integer),
		define("encode", text, func(s *step) error { return byOption(s.encodeBytes)(s) }, bytea, text),
		define("decode", bytea, byOption(decodeBytes), text, text),
		define("convert_from", text, byOption(convertFrom), bytea, text),
		define("convert_to", bytea, byOption(convertTo), text, text),
		define("md5", text, mapText(appendMD5), text).neverFailing(),
		define("md5", text, mapText(appendMD5), bytea).neverFailing(),
		define("sha224", bytea, digest(sha256.New224), bytea).neverFailing(),
		define("sha256", bytea, digest(sha256.New), bytea).neverFailing(),
		define("sha384", bytea, digest(sha512.New384), bytea).neverFailing(),
		define("sha512", bytea, digest(sha512.New), bytea).neverFailing(),
		define("crc32", types.BigInt, measure(func(data []byte) int { return int(crc32.ChecksumIEEE(data)) }), bytea).neverFailing(),
	}
}

func checkByteIndex(data []byte, index int64) error {
	if index < 0 || index >= int64(len(data)) {
		return sqlerr.New(sqlerr.ArraySubscriptError, "index %d out of valid range, 0..%d", index, len(data)-1)
	}
	return nil
}

func getByte(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		data, index := s.args[0].textAt(row), s.args[1].intAt(row)
		if err := checkByteIndex(data, index); err != nil {
			return types.Value{}, err
		}
		return types.IntValue(int64(data[index])), nil
	})
}

func setByte(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		data, index := s.args[0].textAt(row), s.args[1].intAt(row)
		if err := checkByteIndex(data, index); err != nil {
			return nil, err
		}
		return append(append(append(dst, data[:index]...), byte(s.args[2].intAt(row))), data[index+1:]...), nil
	})
}

func appendMD5(dst, data []byte) []byte {
	sum := md5.Sum(data)
	return hex.AppendEncode(dst, sum[:])
}

func digest(newHash func() hash.Hash) func(*step) error {
	return func(s *step) error {
		h := newHash()
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			h.Reset()
			h.Write(s.args[0].textAt(row))
			return h.Sum(dst), nil
		})
	}
}

// byOption is the body of a function whose second argument names a way, in any case.
func byOption(appendResult func(dst, data []byte, option string) ([]byte, error)) func(*step) error {
	return func(s *step) error {
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			return appendResult(dst, s.args[0].textAt(row), strings.ToLower(string(s.args[1].textAt(row))))
		})
	}
}

// base64LineBytes fill a line of 76 characters.
const base64LineBytes = 57

func (s *step) encodeBytes(dst, data []byte, form string) ([]byte, error) {
	switch form {
	case "hex":
		dst, err := s.reserve(dst, 2*int64(len(data)))
		if err != nil {
			return nil, err
		}
		return hex.AppendEncode(dst, data), nil
	case "base64":
		for line := range slices.Chunk(data, base64LineBytes) {
			if dst = base64.StdEncoding.AppendEncode(dst, line); len(line) == base64LineBytes {
				dst = append(dst, '\n')
			}
		}
		return dst, nil
	case "escape":
		for _, c := range data {
			switch err := s.afford(len(dst)); {
			case err != nil:
				return nil, err
			case c == 0 || c >= utf8.RuneSelf:
				dst = fmt.Appendf(dst, `\%03o`, c)
			case c == '\\':
				dst = append(dst, c, c)
			default:
				dst = append(dst, c)
			}
		}
		return dst, nil
	default:
		return nil, badArgument(`unrecognized encoding: "%s"`, form)
	}
}

func decodeBytes(dst, text []byte, form string) ([]byte, error) {
	switch form {
	case "hex":
		return types.AppendFromHex(dst, text)
	case "base64":
		dst, err := base64.StdEncoding.AppendDecode(dst, bytes.Join(bytes.Fields(text), nil))
		if err != nil {
			return nil, badArgument("invalid base64 sequence")
		}
		return dst, nil
	case "escape":
		return types.AppendUnescaped(dst, text)
	default:
		return nil, badArgument(`unrecognized encoding: "%s"`, form)
	}
}

// isLatin1 tells the two encodings that can be converted from one another.
func isLatin1(encoding string) (bool, error) {
	switch strings.NewReplacer("-", "", "_", "").Replace(encoding) {
	case "utf8", "unicode", "sqlascii":
		return false, nil
	case "latin1", "iso88591":
		return true, nil
	default:
		return false, sqlerr.Unsupported(`the encoding "%s"`, encoding).WithHint("UTF8 and LATIN1 can be converted.")
	}
}

func convertFrom(dst, data []byte, encoding string) ([]byte, error) {
	latin1, err := isLatin1(encoding)
	if err != nil {
		return nil, err
	}
	start := len(dst)
	if !latin1 {
		return append(dst, data...), types.CheckEncoding(data)
	}
	for _, c := range data {
		dst = utf8.AppendRune(dst, rune(c))
	}
	return dst, types.CheckEncoding(dst[start:])
}

func convertTo(dst, text []byte, encoding string) ([]byte, error) {
	if latin1, err := isLatin1(encoding); err != nil || !latin1 {
		return append(dst, text...), err
	}
	for _, char := range string(text) {
		if char > unicode.MaxLatin1 {
			return nil, sqlerr.New(sqlerr.UntranslatableCharacter, `character "%c" has no equivalent in encoding "LATIN1"`, char)
		}
		dst = append(dst, byte(char))
	}
	return dst, nil
}
