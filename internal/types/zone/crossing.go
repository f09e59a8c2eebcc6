package zone

import (
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/pack"
)

// A zone travels as the name that Named knows it by, which is empty for nil.
func init() {
	pack.Try(func(location *time.Location) (string, error) {
		if location == nil {
			return "", nil
		}
		// An abbreviation such as CET may have a zone's name, and other offsets.
		name := location.String()
		if e, isListed := entries()[strings.ToLower(name)]; isListed && e.location() != location || !isListed && posix(name) == nil {
			return "", NotRecognized(name)
		}
		return name, nil
	}, func(name string) (*time.Location, error) {
		location := Named(name)
		if location == nil && name != "" {
			return nil, NotRecognized(name)
		}
		return location, nil
	})
}
