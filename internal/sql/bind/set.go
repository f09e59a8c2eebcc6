package bind

import (
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
)

func (b *binder) bindSet(s *parse.Set) (*Set, error) {
	changed, err := b.env.Settings.Among(b.env.Catalog, func(old *settings.Settings) (*settings.Settings, error) {
		if s.Local {
			return old.SetLocal(s.Name.Text, s.Values)
		}
		return old.Set(s.Name.Text, s.Values)
	})
	return &Set{Tag: "SET", Settings: changed, Local: s.Local}, err
}

func (b *binder) bindReset(s *parse.Reset) (*Set, error) {
	if s.Name.Text == "" {
		reset, err := b.env.Settings.ResetAll()
		return &Set{Tag: "RESET", Settings: reset}, err
	}
	reset, err := b.bindSet(&parse.Set{Name: s.Name})
	reset.Tag = "RESET"
	return reset, err
}

// bindDiscardAll is the part of DISCARD ALL that the connection does not do itself.
func (b *binder) bindDiscardAll() (*Set, error) {
	first, err := b.env.Settings.Among(b.env.Catalog, (*settings.Settings).Discard)
	return &Set{Tag: "DISCARD ALL", Settings: first, ForgetsSequences: true}, err
}

func (b *binder) bindUse(s *parse.Use) (*Set, error) {
	database, err := b.resolveDatabase([]string{s.Database.Text})
	if err != nil {
		return nil, pointAt(s.Database, err)
	}
	return &Set{Tag: "USE", Settings: b.env.Settings.Use(database.Name)}, nil
}

func (b *binder) bindShow(s *parse.Show) (*Query, error) {
	if s.Name.Text == "" {
		l := newListing("name", "setting", "description")
		for _, variable := range b.env.Settings.All() {
			l.add(variable.Name, variable.Value, variable.Description)
		}
		return l.query("SHOW"), nil
	}
	variable, err := b.env.Settings.Show(s.Name.Text)
	if err != nil {
		return nil, err
	}
	l := newListing(variable.Name)
	l.add(variable.Value)
	return l.query("SHOW"), nil
}
