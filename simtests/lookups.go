package simtests

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/supervision"
)

// lookUp is a prepared read of one key or of three in a row, which may be in different tablets.
func (a *author) lookUp() *statement {
	s, key := readAll(a.table), int64(a.IntN(a.keys))
	condition := " WHERE k = $1"
	if s.arguments = []int64{key}; a.oneIn(2) {
		condition, s.arguments = " WHERE k IN ($1, $2, $3)", []int64{key, key + 2, key + 1}
	}
	s.sql, s.op = s.sql+condition, model.Read{Where: model.Where{Low: key, High: key + int64(strings.Count(condition, ","))}}
	return s
}

// repeat runs a prepared statement. A new one first runs once for no key, so that the run which counts leaves a plan for the next.
func (c *client) repeat(s *statement, parsed parse.Statement) (*supervision.Execution, error) {
	arguments := make([]expr.Const, len(s.arguments))
	nulls := make([]expr.Const, len(s.arguments))
	for i, argument := range s.arguments {
		arguments[i] = expr.Const{Value: types.IntValue(argument), T: types.Of(types.BigInt)}
		nulls[i] = expr.Const{Value: types.Null, T: arguments[i].T}
	}
	if c.prepared == nil {
		c.prepared = map[string]*supervision.Repetition{}
	}
	if c.prepared[s.sql] == nil {
		c.prepared[s.sql] = new(supervision.Repetition)
		e, err := c.session.Repeat(c.prepared[s.sql], parsed, nulls)
		if err != nil {
			return nil, err
		}
		_, err = e.Finish()
		if e.Close(); err != nil {
			return nil, err
		}
	}
	return c.session.Repeat(c.prepared[s.sql], parsed, arguments)
}

// isPreparedWrite holds for every other INSERT and UPDATE.
func (s *statement) isPreparedWrite(parsed parse.Statement) bool {
	switch parsed.(type) {
	case *parse.Insert, *parse.Update:
		return s.number%2 == 0
	default:
		return false
	}
}

// repeatWrite runs a write as a second run would, which is the first to get a plan for reuse. A statement with no effect stands in for the first.
func (c *client) repeatWrite(parsed parse.Statement) (*supervision.Execution, error) {
	repetition := new(supervision.Repetition)
	e, err := c.session.Repeat(repetition, &parse.Deallocate{}, nil)
	if err != nil {
		return nil, err
	}
	e.Close()
	return c.session.Repeat(repetition, parsed, nil)
}
