package bind

import (
	"fmt"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

const explainColumn = "QUERY PLAN"

// explanation is what EXPLAIN is asked to show.
type explanation struct {
	analyze, costs, timing, summary bool
}

func (b *binder) bindExplain(s *parse.Explain) (Statement, error) {
	e, err := explainOptions(s.Options)
	if err != nil {
		return nil, err
	}
	b.onlyExplains = !e.analyze
	bound, err := b.bind(s.Statement)
	if err != nil {
		return nil, err
	}
	if !e.analyze {
		query := &Query{}
		b.locks.all = nil // Nothing runs.
		return query, b.whenInformed(func() error {
			*query = *e.list(bound, nil).query("EXPLAIN")
			return nil
		})
	}
	report := func(profile plan.Profile, elapsed time.Duration) *vector.Batch {
		l := e.list(bound, profile)
		if e.summary {
			l.add(fmt.Sprintf("Execution Time: %.3f ms", elapsed.Seconds()*1000))
		}
		return l.rows
	}
	return &Analyze{Statement: bound, Columns: newListing(explainColumn).columns, Report: report}, nil
}

// list describes a statement. The profile is nil unless it has run.
func (e explanation) list(bound Statement, profile plan.Profile) listing {
	l := newListing(explainColumn)
	var root plan.Node
	first, rest := "  ->  ", "      "
	options := plan.ExplainOptions{Profile: profile, Estimates: e.costs, Timing: e.timing}
	switch bound := bound.(type) {
	case *Lookup:
		for _, line := range bound.Plan.Explain(options) {
			l.add(line)
		}
		return l
	case *Query:
		root, first, rest = bound.Plan, "", ""
	case *Insert:
		l.add("Insert on " + bound.Table.Name)
		if bound.OnConflict != nil && bound.OnConflict.Row == nil {
			l.add("  Conflict Resolution: NOTHING")
		} else if bound.OnConflict != nil {
			l.add("  Conflict Resolution: UPDATE")
		}
		root = bound.Plan
	case *Overwrite:
		l.add("Overwrite on " + bound.Table.Name)
		root = bound.Plan
	case *Modify:
		l.add(bound.Tag[:1] + strings.ToLower(bound.Tag[1:]) + " on " + bound.Table.Name)
		l.add("  Writes: " + bound.writes())
		root = bound.Plan
	}
	for _, line := range plan.Explain(root, options) {
		l.add(first + line)
		first = rest
	}
	return l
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

func explainOptions(options []parse.Option) (explanation, error) {
	given := map[string]bool{}
	for _, option := range options {
		on, err := explainOption(option)
		if err != nil {
			return explanation{}, pointAt(option.Name, err)
		}
		given[strings.Replace(option.Name.Text, "analyse", "analyze", 1)] = on
	}
	or := func(name string, otherwise bool) bool {
		on, ok := given[name]
		return on || !ok && otherwise
	}
	analyze := given["analyze"]
	switch {
	case given["timing"] && !analyze:
		return explanation{}, sqlerr.New(sqlerr.InvalidParameterValue, "EXPLAIN option TIMING requires ANALYZE")
	case given["summary"] && !analyze:
		return explanation{}, sqlerr.Unsupported("EXPLAIN SUMMARY without ANALYZE")
	}
	return explanation{analyze: analyze, costs: or("costs", true), timing: or("timing", analyze), summary: or("summary", analyze)}, nil
}

// explainOption returns an option's value. It accepts those that add nothing, such as BUFFERS OFF.
func explainOption(option parse.Option) (bool, error) {
	switch name := option.Name.Text; name {
	case "format":
		if option.Value != "text" {
			return false, sqlerr.Unsupported("EXPLAIN (FORMAT %s)", strings.ToUpper(option.Value))
		}
		return true, nil
	case "analyze", "analyse", "costs", "timing", "summary":
		return boolOption(option)
	case "verbose", "settings", "generic_plan", "buffers", "serialize", "wal", "memory":
		on, err := boolOption(option)
		if on {
			return false, sqlerr.Unsupported("EXPLAIN %s", strings.ToUpper(name))
		}
		return false, err
	default:
		return false, sqlerr.New(sqlerr.SyntaxError, `unrecognized EXPLAIN option "%s"`, name)
	}
}
