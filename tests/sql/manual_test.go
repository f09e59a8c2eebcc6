package sql

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

const checkout = "../.."

// readManual returns the pages by their paths in the checkout.
func readManual(t *testing.T) map[string]page {
	paths, err := filepath.Glob(filepath.Join(checkout, "docs/*.md"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	pages := map[string]page{}
	for _, path := range append(paths, filepath.Join(checkout, "README.md")) {
		text, err := os.ReadFile(path)
		harness.Check(t, err)
		pages[strings.TrimPrefix(path, checkout+"/")] = readPage(string(text))
	}
	return pages
}

func TestManualExamples(t *testing.T) {
	for path, p := range readManual(t) {
		if !slices.ContainsFunc(p.blocks, func(b block) bool { return b.language == "sql" }) {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			if err := newSandbox(t).runPage(p); err != nil {
				t.Errorf("%s:%v", path, err)
			}
		})
	}
}

func TestManualMarksItsSQL(t *testing.T) {
	for path, p := range readManual(t) {
		for _, e := range unmarkedSQL(p) {
			t.Errorf("%s:%d: this can run, so it belongs in a block marked sql:\n%s", path, e.line, e.sql)
		}
	}
}

func TestManualLinks(t *testing.T) {
	pages := readManual(t)
	listed := map[string]bool{"README.md": true}
	for path, p := range pages {
		for _, l := range p.links {
			if err := checkLink(pages, path, l.target); err != nil {
				t.Errorf("%s:%d: %v", path, l.line, err)
			}
			if path == "README.md" && l.isInTable {
				listed[l.target] = true
			}
		}
	}
	for path := range pages {
		if !listed[path] {
			t.Errorf("the README's table lacks %s", path)
		}
	}
}

func TestManualTestsRejectMistakes(t *testing.T) {
	s := newSandbox(t)
	for _, text := range []string{
		"SELECT nothing;",
		"SELECT 1",
		"SELECT 1 AS a;\n-- a\n-- 2",
		"SELECT 1 AS a;\n-- b\n-- 1",
		"VALUES (1), (2);\n-- column1\n-- 1",
		"VALUES (1), (2);\n-- …\n-- 1",
		"SELECT 1;\n-- ERROR 42703: nothing",
		"SELECT nothing;\n-- ERROR 42P01: nothing",
		"SELECT nothing;\n-- ERROR 42703: other words",
		"SELECT 's3://bucket';",
	} {
		if s.runPage(readPage("```sql\n"+text+"\n```")) == nil {
			t.Errorf("passed:\n%s", text)
		}
	}
	for _, text := range []string{"Try:\n\n    SELECT 1", "```\nSELECT 1;\nDROP TABLE t [FORCE]\n```", "```text\nSHOW TABLES\n```"} {
		if len(unmarkedSQL(readPage(text))) == 0 {
			t.Errorf("found no SQL in:\n%s", text)
		}
	}
	pages := map[string]page{"docs/sql.md": readPage("## The schema `sys`")}
	for target, isSound := range map[string]bool{"#the-schema-sys": true, "../go.mod": true, "#sys": false, "sql.md#sys": false, "absent.md": false} {
		if err := checkLink(pages, "docs/sql.md", target); (err == nil) != isSound {
			t.Errorf("%s: %v", target, err)
		}
	}
}

// unmarkedSQL finds the statements that no test would run. A summary of syntax does not parse.
func unmarkedSQL(p page) (found []example) {
	for _, b := range p.blocks {
		// The others need PostgreSQL, so tests/mirror runs them.
		if b.language == "sql" || b.language == "pgsql source" || b.language == "pgsql troupe" {
			continue
		}
		examples, _ := b.examples() // What lacks a semicolon may be SQL too.
		for _, e := range examples {
			if statements, err := parse.Parse(e.sql); err == nil && len(statements) > 0 {
				found = append(found, e)
			}
		}
	}
	return found
}

func checkLink(pages map[string]page, from, target string) error {
	if strings.Contains(target, "://") {
		return nil
	}
	file, anchor, hasAnchor := strings.Cut(target, "#")
	path := from
	if file != "" {
		path = filepath.Join(filepath.Dir(from), file)
	}
	if _, err := os.Stat(filepath.Join(checkout, path)); err != nil {
		return err
	}
	if hasAnchor && !pages[path].anchors[anchor] {
		return fmt.Errorf("%s has no heading #%s", path, anchor)
	}
	return nil
}
