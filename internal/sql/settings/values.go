package settings

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// assignment is a value on its way into a variable.
type assignment struct {
	settings *Settings
	variable *variable
	value    string
}

func (a assignment) invalid() *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": "%s"`, a.variable.name, a.value)
}

// unsupported refuses a value that would not have the effect it has in PostgreSQL or Doris.
func (a assignment) unsupported() error {
	return sqlerr.Unsupported(`setting %s to "%s"`, a.variable.name, a.value).
		WithHint(`Leave it at "%s".`, a.variable.initial)
}

func anyText(a assignment) (string, error) { return a.value, nil }

func onlyInitial(a assignment) (string, error) {
	if !strings.EqualFold(a.value, a.variable.initial) {
		return "", a.unsupported()
	}
	return a.variable.initial, nil
}

// oneOf takes any of the words, in any case.
func oneOf(words ...string) func(assignment) (string, error) {
	return func(a assignment) (string, error) {
		if word := strings.ToLower(a.value); slices.Contains(words, word) {
			return word, nil
		}
		return "", a.invalid().WithHint("Available values: %s.", strings.Join(words, ", "))
	}
}

// onlyThese takes the values that all describe what Troupe does, and refuses the others as unsupported.
func onlyThese(values ...string) func(assignment) (string, error) {
	return func(a assignment) (string, error) {
		i := slices.IndexFunc(values, func(value string) bool { return strings.EqualFold(value, a.value) })
		if i < 0 {
			return "", a.unsupported()
		}
		return values[i], nil
	}
}

// setRestrictedKinds need not remember foreign tables, of which there are none.
func setRestrictedKinds(a assignment) (string, error) {
	a.settings.restrictsViews = false
	for kind := range strings.SplitSeq(strings.ToLower(a.value), ",") {
		switch kind = strings.TrimSpace(kind); {
		case kind == "view":
			a.settings.restrictsViews = true
		case kind != "foreign-table" && strings.TrimSpace(a.value) != "":
			return "", a.invalid().WithDetail(`Unrecognized key word: "%s".`, kind)
		}
	}
	return a.value, nil
}

// onOrOff reads any spelling of a Boolean.
func (a assignment) onOrOff() (string, error) {
	switch value, err := types.ParseText(types.Of(types.Bool), []byte(a.value)); {
	case err != nil:
		return "", sqlerr.New(sqlerr.InvalidParameterValue, `parameter "%s" requires a Boolean value`, a.variable.name)
	case value == types.BoolValue(true):
		return "on", nil
	default:
		return "off", nil
	}
}

func onlyInitialBool(a assignment) (string, error) {
	value, err := a.onOrOff()
	if err == nil && value != a.variable.initial {
		return "", a.unsupported()
	}
	return value, err
}

func setFlag(field func(*Settings) *bool) func(assignment) (string, error) {
	return func(a assignment) (string, error) {
		value, err := a.onOrOff()
		*field(a.settings) = value == "on"
		return value, err
	}
}

func setEncoding(a assignment) (string, error) {
	if name := Encoding(a.value); name != "" {
		return name, nil
	}
	return "", a.unsupported()
}

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]`)

// Encoding returns the proper name of an encoding that needs no conversion, or "" for any other.
// Only letters and digits count, as in PostgreSQL: asyncpg sends 'utf-8', quotes and all.
func Encoding(name string) string {
	switch notAlphanumeric.ReplaceAllString(strings.ToLower(name), "") {
	case "utf8", "unicode":
		return "UTF8"
	case "sqlascii":
		return "SQL_ASCII"
	default:
		return ""
	}
}

func setDateStyle(a assignment) (string, error) {
	for word := range strings.SplitSeq(strings.ToLower(a.value), ",") {
		switch strings.TrimSpace(word) {
		case "iso", "mdy", "us", "noneuro", "noneuropean", "default":
		case "sql", "postgres", "german", "dmy", "ymd", "euro", "european":
			return "", a.unsupported()
		default:
			return "", a.invalid()
		}
	}
	return a.variable.initial, nil
}

// setFloatDigits takes the values that all mean the shortest exact form. Lower ones would round.
func setFloatDigits(a assignment) (string, error) {
	digits, err := strconv.Atoi(strings.TrimSpace(a.value))
	switch {
	case err != nil || digits < -15 || digits > 3:
		return "", a.invalid()
	case digits < 1:
		return "", a.unsupported()
	}
	return strconv.Itoa(digits), nil
}

// firstName matches a name, in double quotes or bare, with the comma after it.
var firstName = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^\s,"][^\s,]*))\s*(?:,|$)`)

func setSearchPath(a assignment) (string, error) {
	var path []string
	for rest := strings.TrimSpace(a.value); rest != ""; {
		match := firstName.FindStringSubmatch(rest)
		if match == nil || match[0] == rest && strings.HasSuffix(rest, ",") {
			return "", a.invalid()
		}
		name := strings.ReplaceAll(match[1], `""`, `"`) + parse.Fold(match[2])
		if name == "$user" {
			name = a.settings.user
		}
		path, rest = append(path, name), rest[len(match[0]):]
	}
	a.settings.searchPath = path
	return a.value, nil
}
