package simtests

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
)

// Some DDL excuses others' errors, as a fault does.
const (
	cancelsBuild   = "CANCEL ALTER"
	takesPartition = "PARTITION"
	recovers       = "RECOVER"
	narrows        = "TYPE SMALLINT"
	forbidsNull    = "SET NOT NULL"
	definesView    = "CREATE OR REPLACE VIEW"
)

func (s *simulation) noteDDL(st *statement) {
	for _, words := range []string{cancelsBuild, takesPartition, recovers, narrows, forbidsNull} {
		s.happened[words] = s.happened[words] || strings.Contains(st.sql, words) && !strings.HasPrefix(st.sql, "CREATE")
	}
	s.happened[definesView] = s.happened[definesView] || strings.HasPrefix(st.sql, definesView)
}

// meetsUnseenDDL knows the refusals that come of what the model does not follow: hidden
// indexes, the columns that an index needs, and the partitions that the node makes and drops by itself.
func (c *client) meetsUnseenDDL(st *statement, err error) bool {
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	isDDL := model.Defines(st.op) || st.op == model.Commit{}
	switch t := st.table; sqlerr.From(err).State {
	case sqlerr.ObjectInUse:
		_, isJudged := st.op.(model.Stranding)
		return says("being altered") && (isDDL || c.txn != nil) || isDDL && (says("temporary partition") || len(c.labelled) > 0 && !isJudged)
	case sqlerr.DependentObjectsExist, sqlerr.FeatureNotSupported:
		return isDDL && t != nil && t.indexes != nil && (says("rollup") || says("view"))
	case sqlerr.NumericOutOfRange:
		return !isDDL && c.happened[narrows] // A write must fit the rewrite that is under way, though that may yet fail.
	case sqlerr.NotNullViolation:
		return !isDDL && c.happened[forbidsNull]
	case sqlerr.QueryCanceled:
		return isDDL && c.happened[cancelsBuild]
	case sqlerr.SerializationFailure:
		if c.txn != nil && c.happened[definesView] && says("concurrent change of the catalog") {
			return true // Its DROP ... CASCADE would take a view that was made since.
		}
		// What takes a partition or forbids NULL does not wait for a COPY, which cannot run again.
		return t != nil && (st.input != "" && (t.Keeps > 0 || c.happened[takesPartition] || c.happened[recovers] && says("rewritten") || c.happened[forbidsNull] && says("constraint")) ||
			t.partitionPerKey && isDDL && c.txn != nil)
	default:
		return false
	}
}
