package bind

import (
	"regexp"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// The lifetimes are Doris's.
const (
	// LabelLifetime is how long the label of a committed load is kept.
	LabelLifetime = 12 * time.Hour
	// precommitLifetime is how long a precommitted load waits before it is aborted, unless it says otherwise.
	precommitLifetime = 72 * time.Hour
)

// Label names a load, which then commits at most once.
type Label struct {
	Database catalog.ID
	Name     string
	// Precommit, unless 0, leaves the rows durable and unseen. It is how long they wait for a Settle.
	Precommit time.Duration
}

// Settle commits or aborts a precommitted load: that of Txn, or if that is 0, of Name.
type Settle struct {
	Tag      string
	Database catalog.ID
	Name     string
	Txn      uint64
	Abort    bool
	// Permit fails unless the role may load a table.
	Permit func(*catalog.Table) error
}

func (*Settle) statement() {}

var labelPattern = regexp.MustCompile(`^[-_A-Za-z0-9:]{1,128}$`)

// label gives a load its label. A precommit, unless 0, is as in Label.
func (b *binder) label(load *CopyFrom, name string, precommit time.Duration) error {
	if !labelPattern.MatchString(name) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%.140q is not a label", name).WithHint("Use 1 to 128 letters, digits, and the signs - _ and :.")
	}
	load.Label = &Label{Database: b.env.Catalog.SchemaByID(load.Table.Schema).Database, Name: name, Precommit: precommit}
	if precommit == 0 {
		return nil
	}
	// Once it is precommitted, nothing may refuse it.
	if load.MustBeNew {
		return sqlerr.Unsupported("precommitting rows whose keys must be new").WithHint("Use Stream Load, which upserts, or a UNIQUE KEY table.")
	}
	for i, given := range load.Given {
		if c := &load.Table.Columns[i]; !given && c.NotNull && c.Default.IsZero() && c.Counter == nil {
			return sqlerr.Unsupported(`precommitting a partial update that omits column "%s", which a new key would need,`, c.Name)
		}
	}
	return nil
}

// labelCopy takes a COPY's options LABEL and PRECOMMIT.
func (b *binder) labelCopy(load *CopyFrom, options []parse.Option) error {
	var name *parse.Option
	var precommit time.Duration
	for i, option := range options {
		if option.Name.Text == "label" {
			name = &options[i]
		} else if option.Name.Text == "precommit" {
			if on, err := boolOption(option); err != nil {
				return pointAt(option.Name, err)
			} else if on {
				precommit = precommitLifetime
			}
		}
	}
	switch {
	case name != nil:
		return pointAt(name.Name, b.label(load, name.Value, precommit))
	case precommit != 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, "COPY PRECOMMIT requires a LABEL")
	}
	return nil
}

func (b *binder) bindSettle(s *parse.Settle) (*Settle, error) {
	database, err := b.resolveDatabase(s.Database)
	if err != nil {
		return nil, err
	}
	bound := &Settle{Tag: "COMMIT PREPARED", Database: database.ID, Name: s.Label, Txn: s.Txn, Abort: s.Abort}
	if s.Abort {
		bound.Tag = "ROLLBACK PREPARED"
	}
	bound.Permit = func(table *catalog.Table) error { return b.require(table.ID, catalog.Insert) }
	return bound, nil
}
