package settings

import (
	"strings"
	"unicode"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// expandStartup returns the variables that a startup message sets. Those in `options` come first, so that the others win.
func expandStartup(startup []Setting) ([]Setting, error) {
	var fromOptions, direct []Setting
	for _, setting := range startup {
		switch setting.Name {
		case "user", "database":
		case "replication":
			return nil, sqlerr.Unsupported("a replication connection")
		case "options":
			options, err := parseOptions(setting.Value)
			if err != nil {
				return nil, err
			}
			fromOptions = append(fromOptions, options...)
		default:
			direct = append(direct, setting)
		}
	}
	return append(fromOptions, direct...), nil
}

// parseOptions reads "-c name=value", "-cname=value" and "--name=value".
func parseOptions(options string) ([]Setting, error) {
	var settings []Setting
	for words := splitOptions(options); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-c" && len(words) > 1 {
			words = words[1:]
			word += words[0]
		}
		name, value, hasValue := strings.Cut(word, "=")
		if !hasValue || !strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--") {
			return nil, sqlerr.New(sqlerr.SyntaxError, "invalid command-line argument for server process: %s", word).
				WithHint("Write each option as -c name=value.")
		}
		settings = append(settings, Setting{strings.ReplaceAll(name[2:], "-", "_"), value})
	}
	return settings, nil
}

// splitOptions cuts at the spaces that no backslash protects.
func splitOptions(options string) []string {
	var words []string
	var word []byte
	for i := 0; i <= len(options); i++ {
		if i == len(options) || options[i] <= unicode.MaxASCII && unicode.IsSpace(rune(options[i])) {
			if len(word) > 0 {
				words, word = append(words, string(word)), word[:0]
			}
			continue
		}
		if options[i] == '\\' && i+1 < len(options) {
			i++
		}
		word = append(word, options[i])
	}
	return words
}
