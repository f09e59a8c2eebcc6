package bind

import (
	"regexp"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Label names a load, which then commits at most once.
type Label struct {
	Database catalog.ID
	Name     string
	// Precommit leaves the rows durable and unseen until a Settle.
	Precommit bool
	// Lifetime, unless 0, is how long they wait for that.
	Lifetime time.Duration
}

// Settle commits or aborts a precommitted load.
type Settle struct {
	Tag      string
	Database catalog.ID
	Name     string
	// Txn, unless 0, is the transaction that must have the label.
	Txn   uint64
	Abort bool
	// Permit fails unless the role may load a table.
	Permit func(*catalog.Table) error
}

func (*Settle) statement() {}

var labelPattern = regexp.MustCompile(`^[-_A-Za-z0-9:]{1,128}$`)

// label gives a load its label, in its table's database.
func (b *binder) label(load *CopyFrom, label Label) error {
	if !labelPattern.MatchString(label.Name) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%.140q is not a label", label.Name).WithHint("Use 1 to 128 letters, digits, and the signs - _ and :.")
	}
	schema := b.env.Catalog.SchemaByID(load.Table.Schema)
	if schema.Owner != 0 {
		return sqlerr.Unsupported("a label on a load into a temporary table")
	}
	if label.Database, load.Label = schema.Database, &label; !label.Precommit {
		return nil
	}
	// Once it is precommitted, nothing may refuse it.
	if load.MustBeNew {
		return sqlerr.Unsupported("precommitting rows whose keys must be new").WithHint("Use a UNIQUE KEY table.")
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
	var precommit bool
	for i, option := range options {
		if option.Name.Text == "label" {
			name = &options[i]
		} else if option.Name.Text == "precommit" {
			var err error
			if precommit, err = boolOption(option); err != nil {
				return pointAt(option.Name, err)
			}
		}
	}
	switch {
	case name != nil:
		return pointAt(name.Name, b.label(load, Label{Name: name.Value, Precommit: precommit}))
	case precommit:
		return sqlerr.New(sqlerr.InvalidParameterValue, "COPY PRECOMMIT requires a LABEL")
	}
	return nil
}

func (b *binder) bindSettle(s *parse.Settle) (*Settle, error) {
	database, err := b.resolveDatabase(nil)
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
