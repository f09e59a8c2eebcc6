package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/parse"
)

// inPasses orders actions as PostgreSQL does. A statement with one that only Doris has keeps its order.
func inPasses(actions []parse.Alteration) []parse.Alteration {
	if slices.ContainsFunc(actions, func(action parse.Alteration) bool { return passOf(action) == noPass }) {
		return actions
	}
	return slices.SortedStableFunc(slices.Values(actions), func(a, b parse.Alteration) int { return cmp.Compare(passOf(a), passOf(b)) })
}

type pass uint8

const (
	noPass pass = iota
	dropPass
	typePass
	columnPass
	notNullPass
	constraintPass
	lastPass
)

func passOf(action parse.Alteration) pass {
	switch s := action.(type) {
	case *parse.DropColumn, *parse.DropConstraint, *parse.DropIndex, *parse.DropNotNull, *parse.DropIdentity:
		return dropPass
	case *parse.SetDefault:
		if s.Default == nil {
			return dropPass
		}
		return constraintPass
	case *parse.SetType:
		return typePass
	case *parse.AddColumns:
		if s.Placement == (parse.Placement{}) {
			return columnPass
		}
	case *parse.NotNull:
		return notNullPass
	case *parse.PrimaryKey, *parse.Check, *parse.CreateIndex, *parse.AddIdentity:
		return constraintPass
	case *parse.ValidateConstraint, *parse.SetIdentity, *parse.SetProperties:
		return lastPass
	}
	return noPass
}
