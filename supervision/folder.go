package supervision

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// ownNames are what a folder may have though it has no log: what a first start or a restore that was cut short
// leaves, what is left of a damaged store, and what a new volume or a home folder comes with.
var ownNames = []string{"lock", unfinishedRestore, "segments", "segments/*.seg", "meta", "meta/log", "meta/log.new", "meta/badger", "meta/ballast", "lost+found",
	tieFile, newTieFile, cacheFolder, scratchFolder, scratchFolder + "/*.seg"}

// IsNew reports whether no node has started on a data folder yet.
func IsNew(dir string) bool {
	isStore, err := meta.CheckFormat(filepath.Join(dir, "meta"))
	return !isStore && err == nil
}

// admitFolder refuses a data folder of a newer format, or of another's files. It comes before the lock, and changes nothing.
func admitFolder(dir string) error {
	if isStore, err := meta.CheckFormat(filepath.Join(dir, "meta")); isStore || err != nil {
		return err
	}
	for _, within := range []string{"", "meta", "segments", scratchFolder} {
		// A folder that is missing gets made, and any other fault shows then.
		entries, _ := os.ReadDir(filepath.Join(dir, within))
		for _, entry := range entries {
			if name := path.Join(within, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && !isOwnName(name) {
				return sqlerr.New(sqlerr.ObjectNotInState, "%q is not a data folder of Troupe's, and is not empty: it has %q", dir, name).
					WithHint("Give a new or an empty folder.")
			}
		}
	}
	return nil
}

func isOwnName(name string) bool {
	return slices.ContainsFunc(ownNames, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}
