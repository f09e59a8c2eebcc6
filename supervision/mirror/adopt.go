package mirror

import (
	"cmp"
	"fmt"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// adopt opens a transaction that creates the tables which are not there, and checks the others.
func (c *command) adopt(tables []*replication.Published, copies bool, amend *parse.Amend) (mirrors []catalog.Mirror, _ error) {
	if err := c.local.begin(); err != nil {
		return nil, err
	}
	before, hasSchema := c.node.Catalog(), map[string]bool{}
	for _, p := range tables {
		var err error
		if here := c.local.tableIn(before, &p.SourceTable); p.Refusal != nil {
			err = p.Refusal
		} else if copies && p.Unreadable != nil {
			err = p.Unreadable
		} else if here != nil {
			err = c.useTable(p, here, copies, amend)
		} else {
			err = c.createTable(p, hasSchema[p.Schema] || before.Schema(c.local.database.ID, p.Schema) != nil)
			hasSchema[p.Schema] = true
		}
		if err != nil {
			refusal := *sqlerr.From(err)
			refusal.Message, refusal.Position = fmt.Sprintf(`cannot mirror table "%s": %s`, p, refusal.Message), 0
			return nil, &refusal
		}
		for _, remark := range p.Remarks {
			c.notice("%s", remark)
		}
	}
	after, err := c.local.Catalog()
	if err != nil {
		return nil, err
	}
	for _, p := range tables {
		here := c.local.tableIn(after, &p.SourceTable)
		if here == nil {
			return nil, sqlerr.New(sqlerr.SerializationFailure, `table "%s" was dropped by another statement while this one ran`, p)
		}
		m := catalog.Mirror{Table: here.ID, Source: p.SourceTable, IsNew: copies, SkippedCopy: !copies}
		if copies {
			m.NeedsCopy = "it is new"
		}
		mirrors = append(mirrors, m)
	}
	return mirrors, nil
}

func (c *command) createTable(p *replication.Published, hasSchema bool) error {
	if !hasSchema {
		if err := c.local.runSQL("CREATE SCHEMA " + parse.QuoteName(p.Schema)); err != nil {
			return err
		}
	}
	if len(p.Key) > 0 && !hasUsableKey(&p.SourceTable) {
		c.notice(`table "%s" has no key here, since a type of (%s) cannot be in one; its updates and deletes scan it`, p, spellNames(p.Key))
	}
	return c.local.runSQL(fmt.Sprintf("CREATE TABLE %s (%s)", c.local.spell(&p.SourceTable), definition(&p.SourceTable)))
}

func (c *command) useTable(p *replication.Published, here *catalog.Table, copies bool, amend *parse.Amend) error {
	if err := checkSuits(here, &p.SourceTable); err != nil {
		return err.WithHint("Change the table, or drop it and let the subscription make it.")
	}
	if amend.Adopts = append(amend.Adopts, here.ID); copies {
		amend.Empty = append(amend.Empty, here.ID)
	}
	return nil
}

// refresh adopts what is newly published, releases what no longer is, and has all copied again that the stream cannot bring up to date.
func (c *command) refresh(statement *parse.AlterSubscription) error {
	s, copies := c.find(statement.Name), statement.CopyData
	if s == nil {
		return catalog.MissingSubscription(statement.Name.Text)
	} else if err := s.RequireSlot(); err != nil {
		return err
	}
	source, err := c.dial(c.ctx, s.Connection, s.Name)
	if err != nil {
		return err
	}
	defer source.Close()
	stand, err := c.standOf(s, source)
	if err != nil {
		return err
	}
	current, published := c.node.Catalog(), indexSurvey(stand.survey).byName
	if current.Generation(s.ID) != s.Generation {
		return sqlerr.New(sqlerr.SerializationFailure, "the subscription was changed by another statement while this one ran")
	}
	edit := s.Altered()
	edit.Pause, edit.Recopy = nil, map[catalog.ID]string{}
	for _, m := range current.SubscriptionByID(s.ID).Mirrors {
		now := published[nameOf(&m.Source)]
		if delete(published, nameOf(&m.Source)); now == nil {
			edit.Release = append(edit.Release, m.Table)
			c.notice(`table "%s" is no longer published, and stays as an ordinary table`, &m.Source)
			continue
		}
		d := driftOf(&m.Source, now, current.TableByID(m.Table))
		reason := cmp.Or(stand.loss, stand.gap, d.pauseFor, d.copyFor)
		if s.Pause != nil && s.Pause.Table == m.Table {
			reason = cmp.Or(reason, "the subscription has paused on it")
		} else if s.Pause != nil && s.Pause.IsInLog {
			reason = cmp.Or(reason, "the source cannot send all of its log")
		}
		switch {
		case now.Refusal != nil:
			return now.Refusal
		case reason == "" || m.IsNew:
		case !copies:
			return sqlerr.New(sqlerr.ObjectNotInState, `table "%s" must be copied again: %s`, &m.Source, reason).
				WithHint("Leave out copy_data = false. To keep its rows and miss the changes, drop the subscription and create it again with that option.")
		case now.Unreadable != nil:
			return now.Unreadable
		default:
			edit.Recopy[m.Table] = reason
			c.notice(`table "%s" will be copied again: %s`, &m.Source, reason)
		}
	}
	var added []*replication.Published
	for _, p := range stand.survey.Tables {
		if published[nameOf(&p.SourceTable)] != nil {
			added = append(added, p)
			c.notice(`table "%s" is mirrored from now on`, p)
		}
	}
	amend := new(parse.Amend)
	if edit.Adopt, err = c.adopt(added, copies, amend); err != nil {
		return err
	}
	if amend.Edits = []catalog.Edit{edit}; stand.slot != nil && stand.loss != "" {
		if err := source.DropSlot(s.Slot); err != nil {
			return err
		}
	}
	return c.finish(s, source, amend, stand.loss != "")
}
