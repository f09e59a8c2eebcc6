package settings

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/troupe-db/troupe/internal/catalog"
)

// Changes gathers what the calls of set_config in one statement do. Any thread may use it.
type Changes struct {
	mu sync.Mutex
	// current is nil until the first call. made has the last lasting and the last local change of each variable.
	current *Settings
	made    []change
}

type change struct {
	name  string
	value *string
	local bool
	roles *catalog.Catalog
}

func (c change) apply(s *Settings) (*Settings, error) { return s.Among(c.roles, c.make) }

func (c change) make(s *Settings) (*Settings, error) {
	assign := func(s *Settings) (*Settings, error) { return s.setText(c.name, c.value) }
	if c.local || slices.Contains(modes, strings.ToLower(c.name)) {
		return assign(s.Begin())
	}
	return s.Lastingly(assign)
}

// setText takes a list as SHOW prints it, where set takes its items.
func (s *Settings) setText(name string, value *string) (*Settings, error) {
	if value == nil {
		return s.set(name, nil)
	}
	i, err := find(name)
	if err != nil {
		return s.set(name, []string{*value})
	}
	changed := s.clone()
	return changed, changed.assign(i, *value)
}

// Configure gives a variable the text of a value, or its default if that is nil, and returns it as SHOW would.
// The statement began with start.
func (c *Changes) Configure(roles *catalog.Catalog, start *Settings, name string, value *string, local bool) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	made := change{name, value, local, roles}
	changed, err := made.apply(cmp.Or(c.current, start))
	if err == nil {
		err = start.CheckModes(changed, true, false)
	}
	if err != nil {
		return "", err
	}
	c.made = slices.DeleteFunc(c.made, func(old change) bool { return strings.EqualFold(old.name, name) && (old.local || !local) })
	c.current, c.made = changed, append(c.made, made)
	shown, err := changed.Show(name)
	return shown.Value, err
}

// Current returns the settings as the calls so far have left them.
func (c *Changes) Current(start *Settings) *Settings {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.current, start)
}

// Apply makes the changes since it was last called. It takes the settings anew, since a cursor's may have changed while it waited.
func (c *Changes) Apply(s *Settings) (_ *Settings, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := 0; i < len(c.made) && err == nil; i++ {
		s, err = c.made[i].apply(s)
	}
	c.made = nil
	return s, err
}
