package sql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// record is one step of a script. doc.go has the format.
type record struct {
	line      int
	directive string
	// skip lists the configurations that leave the record out.
	skip []string
	sql  string
	body []string

	kind, tag, state, errorText, name string
	columns, segmentRows              int
	rowsort, notices, quoted, waits   bool
}

var directivePattern = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`(?P<kind>statement) (?:ok|tag (?P<tag>.+)|(?P<notice>notice)|error (?P<state>\w{5})(?: (?P<text>.+))?)`,
	`(?P<kind>query) (?P<types>[A-Z]+)(?P<rowsort> rowsort)?`,
	`(?P<kind>copy in)(?P<quoted> quoted)?(?: error (?P<state>\w{5})(?: (?P<text>.+))?)?`,
	`(?P<kind>copy out)(?P<quoted> quoted)?`,
	`(?P<kind>restart)(?: segment-rows (?P<rows>[1-9]\d{0,5}))?`,
	`(?P<kind>halt|disconnect)`,
	`(?P<kind>connection) (?P<name>\w+)`,
}, "|") + `)$`)

func parseScript(text string) ([]record, error) {
	var records []record
	lines := append(strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "")
	for i := 0; i < len(lines); i++ {
		if lines[i] == "" || strings.HasPrefix(lines[i], "#") {
			continue
		}
		end := i + slices.Index(lines[i:], "")
		r, err := parseRecord(lines[i:end])
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		r.line, i = i+1, end
		records = append(records, r)
	}
	return records, nil
}

func parseRecord(lines []string) (r record, err error) {
	for len(lines) > 1 && (strings.HasPrefix(lines[0], "onlyif ") || strings.HasPrefix(lines[0], "skipif ")) {
		condition, name, _ := strings.Cut(lines[0], " ")
		all := append(slices.Clip(configurations), configuration{name: inCluster})
		if !slices.ContainsFunc(all, func(c configuration) bool { return c.name == name }) {
			return r, fmt.Errorf("unknown configuration %q", name)
		}
		for _, c := range all {
			if (c.name == name || c.name == inCluster && name == "default") == (condition == "skipif") {
				r.skip = append(r.skip, c.name)
			}
		}
		lines = lines[1:]
	}
	if r.waits = len(lines) > 1 && lines[0] == "waits"; r.waits {
		lines = lines[1:]
	}
	r.directive, lines = lines[0], lines[1:]
	match := directivePattern.FindStringSubmatch(r.directive)
	if match == nil {
		return r, fmt.Errorf("unknown directive %q", r.directive)
	}
	parts := map[string]string{}
	for i, name := range directivePattern.SubexpNames() {
		parts[name] += match[i]
	}
	r.kind, r.tag, r.state, r.errorText = parts["kind"], parts["tag"], parts["state"], parts["text"]
	r.name, r.columns = parts["name"], len(parts["types"])
	r.segmentRows, _ = strconv.Atoi(parts["rows"])
	r.rowsort, r.notices, r.quoted = parts["rowsort"] != "", parts["notice"] != "", parts["quoted"] != ""

	divider := slices.Index(lines, "----")
	bare := slices.Contains([]string{"restart", "halt", "connection", "disconnect"}, r.kind)
	if wantsBody := !bare && (r.kind != "statement" || r.notices); wantsBody != (divider >= 0) {
		return r, fmt.Errorf("%q has a body that it does not take, or lacks one", r.directive)
	}
	if divider >= 0 {
		lines, r.body = lines[:divider], lines[divider+1:]
	}
	if r.sql = strings.Join(lines, "\n"); (r.sql == "") != bare {
		return r, fmt.Errorf("%q has a statement that it does not take, or lacks one", r.directive)
	}
	if r.quoted {
		for i, line := range r.body {
			if r.body[i], err = strconv.Unquote(line); err != nil {
				return r, fmt.Errorf("%s is not a string literal", line)
			}
		}
	}
	return r, nil
}

// data returns the body as the bytes of a COPY.
func (r record) data() string {
	if r.quoted || len(r.body) == 0 {
		return strings.Join(r.body, "")
	}
	return strings.Join(r.body, "\n") + "\n"
}
