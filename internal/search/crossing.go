package search

import (
	"regexp"

	"github.com/troupe-db/troupe/internal/pack"
)

func init() {
	pack.As(func(pattern *regexp.Regexp) *string {
		if pattern == nil {
			return nil
		}
		return new(pattern.String())
	}, func(source *string) (*regexp.Regexp, error) {
		if source == nil {
			return nil, nil
		}
		return regexp.Compile(*source)
	})
}
