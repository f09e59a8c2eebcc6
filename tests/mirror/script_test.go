//go:build clients && unix

package mirror

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.RunWithServer(m) }

var versions = []string{"15", "18"}

func TestScripts(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, name := range versions {
		version := number(t, name)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shared := harness.StartSource(t, version)
			for _, path := range paths {
				for run, records := range runsOf(readScript(t, path), name) {
					t.Run(strings.TrimSuffix(filepath.Base(path), ".txt")+run, func(t *testing.T) {
						t.Parallel()
						runScript(t, version, shared, records)
					})
				}
			}
		})
	}
}

// runsOf returns the records of each of a script's runs on a version, by what that adds to its name.
func runsOf(records []record, version string) map[string][]record {
	pick := func(records []record, choices []string, choice string) []record {
		return slices.DeleteFunc(slices.Clone(records), func(r record) bool { return slices.ContainsFunc(choices, r.has) && !r.has(choice) })
	}
	first, runs := records[0], map[string][]record{}
	if first.directive == "runs" {
		for _, name := range first.words {
			runs["_"+name] = pick(pick(records[1:], versions, version), first.words, name)
		}
	} else if first.directive != "only" {
		runs[""] = pick(records, versions, version)
	} else if first.has(version) {
		runs[""] = records[1:]
	}
	return runs
}

type record struct {
	line       int
	directive  string
	words      []string
	statements []string
	// expected is nil if there is no line of dashes.
	expected []string
}

func (r record) has(word string) bool { return slices.Contains(r.words, word) }

// after returns the word that follows another, or "".
func (r record) after(word string) string {
	if at := slices.Index(r.words, word); at >= 0 {
		return r.words[at+1]
	}
	return ""
}

func readScript(t *testing.T, path string) (records []record) {
	text, err := os.ReadFile(path)
	harness.Check(t, err)
	var open *record
	for i, line := range strings.Split(string(text), "\n") {
		switch {
		case line == "":
			open = nil
		case line[0] == '#':
		case open == nil:
			words := strings.Fields(line)
			records = append(records, record{line: i + 1, directive: words[0], words: words[1:]})
			open = &records[len(records)-1]
		case line == "----":
			open.expected = []string{}
		case open.expected != nil:
			open.expected = append(open.expected, line)
		case line[0] == ' ':
			open.statements[len(open.statements)-1] += "\n" + line
		default:
			open.statements = append(open.statements, line)
		}
	}
	return records
}
