package bind

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const sysNodes plan.SystemView = "nodes"

var sysNodesColumns = []catalog.Column{
	{Name: "node", Type: types.Of(types.Text)},
	{Name: "role", Type: types.Of(types.Text)},
	{Name: "alive", Type: types.Of(types.Bool)},
	{Name: "leaving", Type: types.Of(types.Bool)},
	{Name: "is_self", Type: types.Of(types.Bool)},
	{Name: "tablet_groups", Type: types.Of(types.BigInt)},
	{Name: "applied", Type: types.Of(types.BigInt)},
	{Name: "last_heard", Type: types.Of(types.TimestampTZ)},
}

func (b *binder) nodeRows() *vector.Batch {
	rows := vector.NewBatch(catalog.TypesOf(sysNodesColumns))
	if !b.watchesNode() {
		return rows
	}
	optional := func(n *int64) types.Value {
		if n == nil {
			return types.Null
		}
		return types.IntValue(*n)
	}
	for _, n := range b.env.Activity.Nodes() {
		rows.AppendValues(types.TextValue(n.Address), types.TextValue(n.Role), types.BoolValue(n.Alive), types.BoolValue(n.Leaving),
			types.BoolValue(n.IsSelf), optional(n.Groups), optional(n.Applied), types.IntValue(types.TimestampOf(n.LastHeard.UTC())))
	}
	return rows
}

const (
	nodeHost  = `regexp_replace(node,':[0-9]+$','')`
	nodePort  = `(regexp_match(node,':([0-9]+)$'))[1]::int`
	nodeHeard = `date_trunc('second',last_heard)::timestamp`
)

// Each node is both a frontend and a backend. These have those of Doris's columns that mean something here.
var (
	frontendsReport = report{view: sysNodes, columns: strings.Fields(`Name=node Host=` + nodeHost + ` EditLogPort=` + nodePort + `
		Role=upper(replace(role,'leader','follower')) IsMaster=role='leader' Alive=alive ReplayedJournalId=applied LastHeartbeat=` + nodeHeard + ` CurrentConnected=is_self`)}
	backendsReport = report{view: sysNodes, columns: strings.Fields(`Host=` + nodeHost + ` HeartbeatPort=` + nodePort + `
		LastHeartbeat=` + nodeHeard + ` Alive=alive SystemDecommissioned=leaving`)}
)

func (b *binder) bindShowNodes(s *parse.ShowNodes) (*Query, error) {
	if s.AsBackends {
		return b.bindReport(backendsReport, *s.Clauses, nil)
	}
	return b.bindReport(frontendsReport, *s.Clauses, nil)
}

// Decommission drains and removes the nodes at some addresses, one after another.
type Decommission struct{ Addresses []string }

func (*Decommission) statement() {}

// DecommissionTag is the command's.
const DecommissionTag = "ALTER SYSTEM"

func (b *binder) bindDecommission(s *parse.Decommission) (*Decommission, error) {
	if err := b.requireSuperuser("remove a node"); err != nil || !b.watchesNode() {
		return nil, err
	}
	d, nodes := new(Decommission), b.env.Activity.Nodes()
	staying := slices.Clone(nodes)
	for _, address := range s.Addresses {
		named := func(n activity.Node) bool { return n.Address == address.Text }
		switch at := slices.IndexFunc(nodes, named); {
		case at < 0:
			return nil, sqlerr.New(sqlerr.UndefinedObject, "node %.200q does not exist", address.Text).
				WithHint("Name it as sys.nodes does.").At(address.Position())
		case s.Role != "" && (s.Role == activity.Observer) != (nodes[at].Role == activity.Observer):
			return nil, sqlerr.New(sqlerr.WrongObjectType, "the role of node %q is %s, not %s", address.Text, nodes[at].Role, s.Role).At(address.Position())
		case slices.Contains(d.Addresses, address.Text):
		default:
			d.Addresses, staying = append(d.Addresses, address.Text), slices.DeleteFunc(staying, named)
		}
	}
	if !slices.ContainsFunc(staying, func(n activity.Node) bool { return n.Role != activity.Observer && !n.Leaving }) {
		return nil, sqlerr.New(sqlerr.ObjectNotInState, "cannot remove the last node that votes")
	}
	// The node stops as it is removed, and could not be relied on to answer.
	if own := slices.IndexFunc(nodes, func(n activity.Node) bool { return n.IsSelf && slices.Contains(d.Addresses, n.Address) }); own >= 0 {
		return nil, sqlerr.New(sqlerr.ObjectInUse, "cannot remove node %q through a connection to it", nodes[own].Address).WithHint("Connect to a node that stays.")
	}
	return d, nil
}
