package tier

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
)

const (
	placeEnding  = ".place"
	stubEnding   = ".cold"
	markerEnding = ".back"
)

var (
	placeName = regexp.MustCompile(`^([0-9a-f]{16})\.place$`)
	stubName  = regexp.MustCompile(`^(.+)\.([0-9a-f]{16})\.([0-9a-f]{16})\.(cold|back)$`)
)

// isOwn is a quick test, for lists of all files.
func isOwn(name string) bool {
	return strings.HasSuffix(name, stubEnding) || strings.HasSuffix(name, markerEnding) || strings.HasSuffix(name, placeEnding)
}

// object is one attempt to put a file in a place. No name is used twice, as a request that has failed may yet take effect.
type object struct {
	file   string
	place  *place
	serial uint64
	// readers counts the files that are open on it.
	readers atomic.Int32
	// isUnclear says that the folder may have a copy of the file, or the marker. It is for whoever has claimed the file.
	isUnclear bool
}

func (o *object) name() string   { return fmt.Sprintf("%s.%016x", o.file, o.serial) }
func (o *object) stub() string   { return o.localName(stubEnding) }
func (o *object) marker() string { return o.localName(markerEnding) }

func (o *object) localName(ending string) string {
	return fmt.Sprintf("%s.%016x.%016x%s", o.file, o.place.number, o.serial, ending)
}

func hexadecimal(digits string) uint64 {
	number, _ := strconv.ParseUint(digits, 16, 64) // The patterns let nothing else through.
	return number
}

func parsePlace(name string) (number uint64, isPlace bool) {
	if !strings.HasSuffix(name, placeEnding) || !placeName.MatchString(name) {
		return 0, false
	}
	return hexadecimal(strings.TrimSuffix(name, placeEnding)), true
}

// parseObject returns that of a stub or a marker, or else nil.
func (s *Store) parseObject(name string) *object {
	if !isOwn(name) {
		return nil
	}
	parts := stubName.FindStringSubmatch(name)
	if parts == nil {
		return nil
	}
	return &object{file: parts[1], place: s.placeNumbered(hexadecimal(parts[2])), serial: hexadecimal(parts[3])}
}
