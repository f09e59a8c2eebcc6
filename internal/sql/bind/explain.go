package bind

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const explainColumn = "QUERY PLAN"

func (b *binder) bindExplain(s *parse.Explain) (*Query, error) {
	for _, option := range s.Options {
		if err := checkExplainOption(option); err != nil {
			return nil, pointAt(option.Name, err)
		}
	}
	bound, err := b.bind(s.Statement)
	if err != nil {
		return nil, err
	}
	l := newListing(explainColumn)
	switch bound := bound.(type) {
	case *Query:
		for _, line := range plan.Explain(plan.Optimize(bound.Plan), plan.ExplainOptions{}) {
			l.add(line)
		}
	case *Insert:
		l.add("Insert on " + bound.Table.Name)
		if bound.OnConflict != nil && bound.OnConflict.Row == nil {
			l.add("  Conflict Resolution: NOTHING")
		} else if bound.OnConflict != nil {
			l.add("  Conflict Resolution: UPDATE")
		}
		explainInput(l, bound.Plan)
	case *Modify:
		l.add(bound.Tag[:1] + strings.ToLower(bound.Tag[1:]) + " on " + bound.Table.Name)
		l.add("  Writes: " + bound.writes())
		explainInput(l, bound.Plan)
	}
	return l.query("EXPLAIN"), nil
}

func explainInput(l listing, input plan.Node) {
	indent := "  ->  "
	for _, line := range plan.Explain(plan.Optimize(input), plan.ExplainOptions{}) {
		l.add(indent + line)
		indent = "      "
	}
}

func (m *Modify) writes() string {
	switch {
	case m.Predicate != nil:
		return "the predicate " + m.Predicate.Text
	case m.Row == nil:
		return "marks"
	case m.RowID != nil:
		return "marks and rows"
	case m.Tag == "DELETE":
		return "delete signs"
	default:
		return "rows"
	}
}

// checkExplainOption accepts the options that ask for what EXPLAIN prints anyway, such as COSTS OFF.
func checkExplainOption(option parse.Option) error {
	switch name := option.Name.Text; name {
	case "format":
		if option.Value != "text" {
			return sqlerr.Unsupported("EXPLAIN (FORMAT %s)", strings.ToUpper(option.Value))
		}
		return nil
	case "analyze", "analyse", "verbose", "costs", "settings", "generic_plan", "buffers", "serialize", "wal", "timing", "summary", "memory":
		on, err := boolOption(option)
		if on {
			return sqlerr.Unsupported("EXPLAIN %s", strings.ToUpper(name))
		}
		return err
	default:
		return sqlerr.New(sqlerr.SyntaxError, `unrecognized EXPLAIN option "%s"`, name)
	}
}
