package planner

import (
	"cmp"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// valueBytes is what a value takes in memory, unless it is text.
const valueBytes = 8

// inlineShare is the part of the memory limit, one in so many, that a transaction's loads may leave to its commit record.
// The commit takes several times that for a while.
const inlineShare = 64

func (s *statement) copyFrom(b *bind.CopyFrom) {
	if err := cmp.Or(s.takeLabel(b), s.takeAdvance(b)); err != nil {
		s.abort(err)
		return
	}
	loaded := func(m loader.Loaded) {
		s.txn.inlineBytes += m.InlineBytes
		if s.result.Rows = m.Tally.Loaded; b.Label != nil {
			s.completeLabel(b, m.Steps)
		}
		s.finish(m.Steps)
	}
	s.admit(b.Table, func() {
		s.startLoader(loader.Order{Table: b.Table, Load: b.Load, Copy: b, IsFrugal: s.txn.inlineBytes > s.env.Memory.Limit()/inlineShare}, loaded)
		s.tellBegun(Begun{File: b.File, CopyIn: &CopyIn{CopyFrom: b, Txn: s.txn.txnID(), Growth: growth(b)}})
	})
}

// takeAdvance has the transaction's commit move a job's position, if the load does.
func (s *statement) takeAdvance(b *bind.CopyFrom) error {
	switch {
	case b.Advance == nil:
	case !s.alone():
		return sqlerr.New(sqlerr.ActiveTransaction, "a job's load cannot run inside a transaction block")
	case b.Label != nil && b.Label.Precommit:
		return sqlerr.Unsupported("precommitting a job's load")
	case s.catalog.JobByID(b.Advance.Job) != nil && s.catalog.JobByID(b.Advance.Job).Table != b.Table.ID:
		return sqlerr.New(sqlerr.SerializationFailure, "another table has taken the name of the job's")
	default:
		s.txn.advance = b.Advance
	}
	return nil
}

// jsonFieldsExpected is how many fields a row of JSON is taken to have, at most. It may have only one,
// but pieces that allowed for that would hold too few of the rows that have all.
const jsonFieldsExpected = 32

func growth(b *bind.CopyFrom) int {
	given := weight(b.Fields)
	if b.Options.Kind == format.JSON {
		given = min(given, jsonFieldsExpected*valueBytes)
	}
	return max(weight(b.Table.Visible())/given, 1)
}

func weight(columns []catalog.Column) (sizeBytes int) {
	for i := range columns {
		sizeBytes += valueBytes + len(columns[i].Default.SQL)
	}
	return sizeBytes
}
