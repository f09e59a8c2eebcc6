package settings

import (
	"maps"
	"regexp"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// maxCustomBytes bounds the names and values of a connection's own variables, which are held outside the memory budget.
const (
	maxCustomBytes     = 1 << 20
	maxCustomVariables = 1000
)

var customName = regexp.MustCompile(`^[A-Za-z_\x{80}-\x{10ffff}][\w$\x{80}-\x{10ffff}]*(\.[A-Za-z_\x{80}-\x{10ffff}][\w$\x{80}-\x{10ffff}]*)+$`)

// customs are the variables with a dot in their names, which clients invent, by their names in lower case. The map never changes.
type customs map[string]Setting

func isCustom(name string) bool { return strings.Contains(name, ".") }

func (c customs) with(name, value string) (customs, error) {
	if !customName.MatchString(name) {
		return nil, sqlerr.New(sqlerr.InvalidName, `invalid configuration parameter name "%s"`, name).
			WithDetail("Custom parameter names must be two or more simple identifiers separated by dots.")
	}
	key, changed := strings.ToLower(name), customs{}
	if known, ok := c[key]; ok {
		name = known.Name
	}
	maps.Copy(changed, c)
	changed[key] = Setting{name, value}
	if changed.sizeBytes() > maxCustomBytes || len(changed) > maxCustomVariables {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a connection may have %d custom variables, of %d bytes in all", maxCustomVariables, maxCustomBytes)
	}
	return changed, nil
}

func (c customs) sizeBytes() (size int) {
	for _, setting := range c {
		size += len(setting.Name) + len(setting.Value)
	}
	return size
}

// resetTo keeps every variable known, as PostgreSQL does: one that initial lacks is empty.
func (c customs) resetTo(initial customs) customs {
	reset := make(customs, len(c))
	for key, setting := range c {
		reset[key] = Setting{setting.Name, initial[key].Value}
	}
	return reset
}

func (s *Settings) setCustom(name string, values []string) (*Settings, error) {
	value := s.initialCustoms[strings.ToLower(name)].Value
	if len(values) > 1 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "SET %s takes only one argument", name)
	} else if len(values) == 1 {
		value = values[0]
	}
	changed := *s
	var err error
	if changed.customs, err = s.customs.with(name, value); err != nil {
		return nil, err
	}
	return &changed, nil
}
