package bind

import (
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const explainColumn = "QUERY PLAN"

// explanation is what EXPLAIN is asked to show.
type explanation struct {
	analyze, costs, timing, summary, asJSON bool
	spread                                  func(plan.Node) plan.Node
}

func (b *binder) bindExplain(s *parse.Explain) (Statement, error) {
	e, err := explainOptions(s.Options)
	if err != nil {
		return nil, err
	}
	b.onlyExplains, e.spread = !e.analyze, b.env.Spread
	bound, err := b.bind(s.Statement)
	if err != nil {
		return nil, err
	}
	if !e.analyze {
		query := &Query{}
		b.locks.all = nil // Nothing runs.
		return query, b.whenInformed(func() error {
			*query = *e.list(bound, nil, 0).query("EXPLAIN")
			return nil
		})
	}
	report := func(profile plan.Profile, elapsed time.Duration) *vector.Batch {
		return e.list(bound, profile, elapsed).rows
	}
	return &Analyze{Statement: bound, Columns: e.newListing().columns, Report: report}, nil
}

func (e explanation) newListing() listing {
	l := newListing(explainColumn)
	if e.asJSON {
		l.columns[0].Type, l.rows.Columns[0] = types.Of(types.JSON), vector.New(types.Of(types.JSON))
	}
	return l
}

// list describes a statement. The profile is nil unless it has run.
func (e explanation) list(bound Statement, profile plan.Profile, elapsed time.Duration) listing {
	l, top := e.newListing(), topStep(bound, plan.ExplainOptions{Profile: profile, Estimates: e.costs, Spread: e.spread})
	if e.asJSON {
		text := top.AppendJSON([]byte("[\n  {\n    \"Plan\": "), 2, e.timing)
		if e.summary {
			text = append(text, ",\n    \"Execution Time\": "+plan.Milliseconds(elapsed)...)
		}
		l.add(string(text) + "\n  }\n]")
		return l
	}
	for _, line := range top.Lines(e.timing) {
		l.add(line)
	}
	if e.summary {
		l.add("Execution Time: " + plan.Milliseconds(elapsed) + " ms")
	}
	return l
}

func topStep(bound Statement, options plan.ExplainOptions) *plan.Step {
	var write plan.Step
	var root plan.Node
	switch bound := bound.(type) {
	case *Lookup:
		return bound.Plan.Explain(options)
	case *Query:
		return plan.Explain(bound.Plan, options)
	case *Insert:
		write.Title, root = "Insert on "+bound.Table.Name, bound.Plan
		if bound.OnConflict != nil && bound.OnConflict.Row == nil {
			write.Details = []string{"Conflict Resolution: NOTHING"}
		} else if bound.OnConflict != nil {
			write.Details = []string{"Conflict Resolution: UPDATE"}
		}
	case *Overwrite:
		write.Title, root = "Overwrite on "+bound.Table.Name, bound.Plan
	case *Modify:
		write.Title, root = bound.Tag[:1]+strings.ToLower(bound.Tag[1:])+" on "+bound.Table.Name, bound.Plan
		write.Details = []string{"Writes: " + bound.writes()}
	}
	write.Inputs = []*plan.Step{plan.Explain(root, options)}
	return &write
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
	return explanation{analyze: analyze, costs: or("costs", true), timing: or("timing", analyze), summary: or("summary", analyze), asJSON: given["format"]}, nil
}

// explainOption returns an option's value, which for FORMAT is whether it is JSON. It accepts those that add nothing, such as BUFFERS OFF.
func explainOption(option parse.Option) (bool, error) {
	switch name := option.Name.Text; name {
	case "format":
		if !option.HasValue {
			return false, sqlerr.New(sqlerr.SyntaxError, "format requires a parameter")
		} else if option.Value != "text" && option.Value != "json" {
			return false, sqlerr.Unsupported("EXPLAIN (FORMAT %s)", strings.ToUpper(option.Value))
		}
		return option.Value == "json", nil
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
