// Package zone finds time zones by the names that PostgreSQL knows them by.
// It never reads the machine's zones, so results are the same everywhere.
package zone

import (
	"archive/zip"
	_ "embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// database is the IANA Time Zone Database, which is in the public domain, as the Go release compiles it.
//
//go:generate cp $GOROOT/lib/time/zoneinfo.zip .
//go:embed zoneinfo.zip
var database string

// entry is a zone of the database, which is read on first use.
type entry struct {
	location func() *time.Location
	// abbreviations has those that the zone ever used, in lower case.
	abbreviations func() map[string]*time.Location
}

// entries is keyed by names in lower case.
var entries = sync.OnceValue(func() map[string]entry {
	archive := must(zip.NewReader(strings.NewReader(database), int64(len(database))))
	byName := make(map[string]entry, len(archive.File))
	for _, file := range archive.File {
		location := sync.OnceValue(func() *time.Location {
			if file.Name == "UTC" {
				return time.UTC
			}
			return must(time.LoadLocationFromTZData(file.Name, must(fs.ReadFile(archive, file.Name))))
		})
		abbreviations := sync.OnceValue(func() map[string]*time.Location { return abbreviationsOf(location()) })
		byName[strings.ToLower(file.Name)] = entry{location, abbreviations}
	}
	return byName
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("zone: the built-in database is damaged: %v", err))
	}
	return value
}

// Named returns the zone of a name such as Asia/Seoul, in any case, or of a rule in POSIX's form, or nil.
func Named(name string) *time.Location {
	if e, ok := entries()[strings.ToLower(name)]; ok {
		return e.location()
	}
	return posix(strings.ToUpper(name))
}

// Find returns the zone of an abbreviation, as a connection in the zone current understands it, or of a name.
func Find(name string, current *time.Location) (*time.Location, error) {
	if location := Abbreviated(strings.ToLower(name), current); location != nil {
		return location, nil
	}
	if location := Named(name); location != nil {
		return location, nil
	}
	return nil, NotRecognized(name)
}

// NotRecognized returns the error for a name that no zone has.
func NotRecognized(name string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `time zone "%s" not recognized`, name)
}
