package simtests

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
)

// Some DDL excuses others' errors, as a fault does.
const (
	cancelsBuild   = "CANCEL ALTER"
	definesView    = "CREATE OR REPLACE VIEW"
	dropsKept      = "DROP MATERIALIZED VIEW IF EXISTS "
	recovers       = "RECOVER"
	takesPartition = "takes a partition"
	narrows        = "narrows a column"
	forbidsNull    = "forbids NULL"
	asksMore       = "asks more of a table's rows"
)

func (s *simulation) noteDDL(st *statement) {
	note := func(what string, happens bool) { s.happened[what] = s.happened[what] || happens }
	for _, words := range []string{cancelsBuild, definesView, dropsKept, recovers} {
		note(words, strings.HasPrefix(st.sql, words))
	}
	switch op := st.op.(type) {
	case model.ClearPartition, model.Overwrite, model.OverwriteWritten, model.Replace, model.DropTemporary:
		note(takesPartition, true)
	case model.Retype:
		note(narrows, op.Narrow)
		note(asksMore, true)
	case model.SetNotNull:
		note(forbidsNull, op.NotNull)
		note(asksMore, op.NotNull)
	case model.AddIndex, model.Alter:
		note(asksMore, true)
	}
	s.watchBuilds()
}

// meetsUnseenDDL knows the refusals that come of what the model does not follow: hidden
// indexes, the columns that an index needs, and the partitions that the node makes and drops by itself.
func (c *client) meetsUnseenDDL(st *statement, call *model.Call, err error) bool {
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	isDDL := model.Defines(st.op) || st.op == model.Commit{}
	isWrite := st.op != nil && !isDDL && !model.Reads(st.op)
	metBuild := c.buildSeen > call.Begin || call.In != nil && c.buildSeen > call.In.Begin
	switch t := st.table; sqlerr.From(err).State {
	case sqlerr.ObjectInUse:
		_, isJudged := st.op.(model.Stranding)
		return says("being altered") && metBuild && (isDDL || c.txn != nil) || isDDL && (says("temporary partition") || len(c.labelled) > 0 && !isJudged)
	case sqlerr.DependentObjectsExist, sqlerr.FeatureNotSupported:
		return isDDL && t != nil && t.indexes != nil && (says("rollup") || says("view"))
	case sqlerr.NumericOutOfRange:
		return isWrite && metBuild && c.happened[narrows] // A write must fit the rewrite that is under way, though that may yet fail.
	case sqlerr.NotNullViolation:
		return isWrite && metBuild && c.happened[forbidsNull]
	case sqlerr.ObjectNotInState:
		return isDDL && says("cannot recover") && says("since") && c.happened[asksMore]
	case sqlerr.QueryCanceled:
		return isDDL && c.happened[cancelsBuild]
	case sqlerr.SerializationFailure:
		if c.txn != nil && c.happened[definesView] && says("concurrent change of the catalog") {
			return true // Its DROP ... CASCADE would take a view that was made since.
		}
		// What takes a partition or forbids NULL does not wait for a COPY, which cannot run again.
		return t != nil && (st.input != "" && (t.Keeps > 0 || c.happened[takesPartition] || c.happened[recovers] && says("rewritten") || c.happened[forbidsNull] && (says("constraint") || says("made NOT NULL"))) ||
			t.partitionPerKey && isDDL && c.txn != nil)
	default:
		return false
	}
}
