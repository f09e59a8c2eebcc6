package parse

import "github.com/troupe-db/troupe/internal/sqlerr"

// Decommission is ALTER SYSTEM DECOMMISSION NODE. Role, unless empty, is "follower" or "observer", which each node must be.
type Decommission struct {
	Pos
	Role      string
	Addresses []Ident
}

// ShowNodes is SHOW FRONTENDS or SHOW BACKENDS.
type ShowNodes struct {
	Pos
	AsBackends bool
	// Clauses has only those from WHERE on.
	Clauses *Select
}

func (*Decommission) statement() {}
func (*ShowNodes) statement()    {}

// nodeStatement returns nil if the statement is not about nodes. Doris has DROPP for those who do mean to drop a backend.
func (p *parser) nodeStatement(at Pos) Statement {
	switch {
	case p.at("show frontends", "show backends"):
		p.next()
		show := &ShowNodes{Pos: at, AsBackends: p.next().is("backends")}
		p.refuseAs("SHOW FRONTENDS DISKS", "disks")
		show.Clauses = p.reportClauses()
		return show
	case p.at("alter system add"):
		fail(at, sqlerr.Unsupported("ALTER SYSTEM ADD").
			WithHint("A node adds itself: start it with --cluster, with --join and the address of any member, and with the cluster's secret."))
	case p.accept("alter system decommission"):
		if !p.accept("backend") {
			p.expect("node")
		}
		return &Decommission{Pos: at, Addresses: list(p, p.nodeAddress)}
	case p.accept("alter system drop node", "alter system drop backend", "alter system dropp backend"):
		return &Decommission{Pos: at, Addresses: list(p, p.nodeAddress)}
	case p.at("alter system drop follower", "alter system drop observer"):
		p.expect("alter system drop")
		return &Decommission{Pos: at, Role: p.next().text, Addresses: list(p, p.nodeAddress)}
	}
	return nil
}

func (p *parser) nodeAddress() Ident { return Ident{Pos: p.pos(), Text: p.dorisString()} }
