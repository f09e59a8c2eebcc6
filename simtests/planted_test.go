package simtests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func plantedBugs(t *testing.T) []string {
	paths, err := filepath.Glob("testdata/planted/*")
	if check(t, err); len(paths) == 0 {
		t.Fatal("there are no planted bugs")
	}
	return paths
}

// plant returns the sources that a bug changes, by absolute path. Each of its hunks is "@@ FILE",
// then lines that begin with "-" and occur once in that file, then lines that begin with "+" to put there.
func plant(path string) (map[string]string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	sources := map[string]string{}
	for _, hunk := range strings.Split(string(text), "\n@@ ")[1:] {
		name, lines, _ := strings.Cut(hunk, "\n")
		file, err := filepath.Abs(filepath.Join("..", name))
		if err != nil {
			return nil, err
		}
		if sources[file] == "" {
			source, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			sources[file] = string(source)
		}
		sides := map[byte]string{'-': "\n", '+': "\n"}
		for line := range strings.Lines(strings.TrimSuffix(lines, "\n") + "\n") {
			sides[line[0]] += line[1:]
		}
		if count := strings.Count(sources[file], sides['-']); count != 1 {
			return nil, fmt.Errorf("%s has these lines %d times:%s", name, count, sides['-'])
		}
		sources[file] = strings.Replace(sources[file], sides['-'], sides['+'], 1)
	}
	return sources, nil
}

func TestPlantedBugsStillFitTheCode(t *testing.T) {
	for _, path := range plantedBugs(t) {
		if sources, err := plant(path); err != nil || len(sources) == 0 {
			t.Errorf("%s changes %d files: %v", path, len(sources), err)
		}
	}
}
