// Package backup copies a database at one commit to a place, and from there into empty storage.
// It is a part of the engine and may change.
//
// A place is one flat folder in which a file is written once, and never renamed or added to, as in an object store.
// Each backup takes a generation above all that are there, and puts it in the name of every file that it writes:
//
//	troupe-GENERATION.meta               the image of the metadata
//	troupe-GENERATION-WRITER-SEQ.seg     a segment, which later backups may list too
//	troupe-GENERATION.manifest           the name, size and checksum of all that the backup needs
//
// The manifest is begun once the rest is durable, so a backup exists if and only if its manifest is whole.
package backup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

// Place is where backups are kept. No other backup changes it until it is closed.
type Place struct {
	blob.FS
	io.Closer
}

// Opener returns the place at a URL, or ErrBusy.
type Opener func(url string) (Place, error)

// ErrBusy says that another backup, or a restore, has the place.
var ErrBusy = errors.New("the place is in use")

const (
	manifestEnding = ".manifest"
	metadataEnding = ".meta"
)

// ownName matches only what a backup writes. All other files are someone else's.
var ownName = regexp.MustCompile(`^troupe-(\d{8,18})(\.manifest|\.meta|-([0-9a-f]{16})-([0-9a-f]{8})\.seg)$`)

// name is that of a backup's file, taken apart.
type name struct {
	text       string
	generation uint64
	isManifest bool
	// id is zero unless it is a segment's.
	id blob.ID
}

func nameFor(generation uint64, ending string) string {
	return fmt.Sprintf("troupe-%08d%s", generation, ending)
}

func parseName(text string) (n name, isOwn bool) {
	parts := ownName.FindStringSubmatch(text)
	if parts == nil {
		return n, false
	}
	number := func(digits string, base int) uint64 {
		value, _ := strconv.ParseUint(digits, base, 64) // The pattern leaves only a part that is absent to fail.
		return value
	}
	return name{text, number(parts[1], 10), parts[2] == manifestEnding, blob.ID{Writer: number(parts[3], 16), Seq: uint32(number(parts[4], 16))}}, true
}

// listOwn returns the names of backups' files, newest generation first.
func listOwn(place blob.FS) (own []name, err error) {
	all, err := place.List()
	for _, text := range all {
		if n, isOwn := parseName(text); isOwn {
			own = append(own, n)
		}
	}
	slices.SortStableFunc(own, func(a, b name) int { return cmp.Compare(b.generation, a.generation) })
	return own, disk.Fault(err, "list folder", place.Path(""))
}

// contents is what a place holds.
type contents struct {
	// newest is the highest generation that has any file, or 0.
	newest uint64
	// backups are the whole ones, newest first.
	backups []*manifest
	// torn is the fault of a manifest that is newer than all those, if there is one.
	torn error
}

func survey(place blob.FS) (c contents, err error) {
	names, err := listOwn(place)
	if err != nil {
		return c, err
	}
	for _, n := range names {
		if c.newest = max(c.newest, n.generation); !n.isManifest {
			continue
		}
		switch m, err := readManifest(place, n.text); {
		case err == nil:
			c.backups = append(c.backups, m)
		case !sqlerr.Is(err, sqlerr.DataCorrupted):
			return c, err
		case c.backups == nil:
			c.torn = cmp.Or(c.torn, err)
		}
	}
	return c, nil
}

// tidy removes all that backups have written but these do not need. The manifests go first, and
// durably, so that no loss of power brings one back without its files.
func tidy(place blob.FS, kept ...*manifest) error {
	names, err := listOwn(place)
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for _, m := range kept {
		needed[m.name] = true
		for _, f := range m.files() {
			needed[f.Name] = true
		}
	}
	if names = slices.DeleteFunc(names, func(n name) bool { return needed[n.text] }); len(names) == 0 {
		return nil
	}
	for _, manifests := range []bool{true, false} {
		for _, n := range names {
			if n.isManifest != manifests {
				continue
			}
			if err := place.Remove(n.text); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return disk.Fault(err, "remove file", place.Path(n.text))
			}
		}
		if err := place.SyncDir(); err != nil {
			return disk.Fault(err, "sync folder", place.Path(""))
		}
	}
	return nil
}
