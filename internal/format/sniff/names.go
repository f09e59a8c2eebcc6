package sniff

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/types"
)

// Fold makes a name one that SQL finds without quotes, whatever its letter case: " Trip ID" becomes trip_id.
// Like SQL, it lowers only the letters of ASCII.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, strings.Join(strings.Fields(name), "_"))
}

// Names turns those of a file into names of columns. An empty one becomes column0, by its position, and a repeated one gets _1.
func Names(written []string, folds bool) []string {
	names := make([]string, len(written))
	// taken counts the repeats of each name. One that is written has first claim to itself.
	taken := map[string]int{}
	for i, name := range written {
		if name = strings.TrimSpace(name); folds {
			name = Fold(name)
		}
		names[i] = fitted(name, "")
		taken[names[i]] = 0
	}
	for i, name := range names {
		if name != "" && taken[name] == 0 {
			taken[name] = 1
			continue
		}
		if name == "" {
			name = fmt.Sprintf("column%d", i)
		}
		names[i] = name
		for repeats, isTaken := taken[name]; isTaken; _, isTaken = taken[names[i]] {
			repeats = max(repeats, 1)
			names[i] = fitted(name, fmt.Sprintf("_%d", repeats))
			if repeats++; taken[name] > 0 {
				taken[name] = repeats
			}
		}
		taken[names[i]] = 1
	}
	return names
}

func fitted(name, suffix string) string {
	return strings.ToValidUTF8(name[:min(len(name), types.MaxNameBytes-len(suffix))], "") + suffix
}
