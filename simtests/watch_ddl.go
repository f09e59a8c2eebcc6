package simtests

import (
	"reflect"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/simtests/model"
)

// definitionPaths are reached by a sort of op that gives a result, or succeeds if that is empty.
var definitionPaths = []struct {
	op     model.Op
	result model.Result
	path   rarePath
}{
	{model.Load{}, model.FitsNowhere, path("load refused for a missing partition")},
	{model.ClearPartition{}, "", path("partition dropped or truncated")},
	{model.Replace{}, "", path("partition replaced")},
	{model.Overwrite{}, "", path("partitions overwritten")},
	{model.OverwriteWritten{}, "", path("written partitions overwritten")},
	{model.RenamePartition{}, "", path("partition renamed")},
	{model.Swap{}, "", path("table replaced with another")},
	{model.Recover{}, "", path("table or partition recovered")},
	{model.Recover{}, model.HasNewRows, path("recovery refused for new rows")},
	{model.DropColumn{}, "", path("column dropped")},
	{model.Retype{}, "", path("column rewritten")},
	{model.Retype{}, model.OutOfRange, path("rewrite fails on a row")},
	{model.AddIndex{}, "", path("index built")},
	{model.RenameIndex{}, "", path("rollup renamed")},
	{model.Through{}, "", path("index read")},
}

var (
	viewAnswers    = path("query answered by an asynchronous view")
	buildCancelled = path("build cancelled by another statement")
	unbuiltRead    = path("deferred view read before its first refresh")
	homeRecovered  = map[home]rarePath{ownSchema: path("schema recovered"), ownDatabase: path("database recovered")}
	builtInBlock   = path("index built in a block")
)

func (c *client) watchDefinition(st *statement, result model.Result) {
	for _, p := range definitionPaths {
		c.reachIf(p.path, reflect.TypeOf(p.op) == reflect.TypeOf(st.op) && (p.result == result || p.result == "" && !result.Failed()))
	}
	if op, recovers := st.op.(model.Recover); recovers && op.What == model.Home && !result.Failed() {
		c.reach(homeRecovered[st.table.home])
	}
	_, builds := st.op.(model.AddIndex)
	c.reachIf(buildCancelled, strings.HasPrefix(st.sql, cancelsBuild) && !result.Failed())
	c.reachIf(builtInBlock, builds && c.txn != nil && !result.Failed())
	c.reachIf(viewAnswers, st.table != nil && st.table.kept != nil && strings.Contains(st.sql, "USE_MV") && !result.Failed())
}

func (s *simulation) watchBuilds() {
	for _, m := range s.machines {
		if m.node != nil && slices.ContainsFunc(m.node.Catalog().AllTables(), func(t *catalog.Table) bool { return t.Building() != nil }) {
			s.buildSeen = s.world.Tick()
		}
	}
}
