package sql

import (
	"fmt"
	"regexp"
	"strings"
)

// page is what the tests need of a Markdown file.
type page struct {
	blocks  []block
	links   []link
	anchors map[string]bool
}

// block is fenced or indented code. Its language is empty if it names none.
type block struct {
	line     int
	language string
	lines    []string
}

type link struct {
	line      int
	target    string
	isInTable bool
}

// example is a statement and the result that is shown for it, if any.
type example struct {
	line  int
	sql   string
	shown []string
}

var (
	fencePattern    = regexp.MustCompile("^( *)```(.*)$")
	headingPattern  = regexp.MustCompile(`^#+ (.+)$`)
	codeSpanPattern = regexp.MustCompile("``.*?``|`[^`]*`")
	linkPattern     = regexp.MustCompile(`\]\(([^)]*)\)`)
	// GitHub leaves these out of a heading's anchor.
	punctuation  = regexp.MustCompile(`[^\pL\pN_ -]`)
	statementEnd = regexp.MustCompile(`;\s*(--.*)?$`)
)

func readPage(text string) page {
	p := page{anchors: map[string]bool{}}
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		if fence := fencePattern.FindStringSubmatch(lines[i]); fence != nil {
			b := block{line: i + 2, language: fence[2]}
			for i++; i < len(lines) && !fencePattern.MatchString(lines[i]); i++ {
				b.lines = append(b.lines, strings.TrimPrefix(lines[i], fence[1]))
			}
			p.blocks = append(p.blocks, b)
			continue
		}
		if i > 0 && lines[i-1] == "" && strings.HasPrefix(lines[i], "    ") {
			b := block{line: i + 1}
			for ; i < len(lines) && strings.HasPrefix(lines[i], "    "); i++ {
				b.lines = append(b.lines, lines[i])
			}
			p.blocks, i = append(p.blocks, b), i-1
			continue
		}
		if heading := headingPattern.FindStringSubmatch(lines[i]); heading != nil {
			p.anchors[strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")] = true
		}
		for _, match := range linkPattern.FindAllStringSubmatch(codeSpanPattern.ReplaceAllString(lines[i], ""), -1) {
			p.links = append(p.links, link{line: i + 1, target: match[1], isInTable: strings.HasPrefix(lines[i], "|")})
		}
	}
	return p
}

// examples cuts a block at each line that ends with a semicolon. The comments right below one are its result.
// Text after the last is returned too, with an error.
func (b block) examples() ([]example, error) {
	var all []example
	var open example
	followsStatement := false
	for i, line := range b.lines {
		comment, isComment := strings.CutPrefix(line, "--")
		switch {
		case isComment && followsStatement:
			last := &all[len(all)-1]
			last.shown = append(last.shown, comment)
		case open.sql == "" && (isComment || line == ""):
			followsStatement = false
		default:
			if open.sql == "" {
				open.line = b.line + i
			}
			open.sql += line + "\n"
			if followsStatement = statementEnd.MatchString(line); followsStatement {
				all, open = append(all, open), example{}
			}
		}
	}
	if open.sql != "" {
		return append(all, open), fmt.Errorf("the statement on line %d has no semicolon", open.line)
	}
	return all, nil
}
