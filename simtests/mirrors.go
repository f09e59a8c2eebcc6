package simtests

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/source"
	"github.com/troupe-db/troupe/supervision/mirror"
)

const (
	subscriptionName = "shop"
	altersMirror     = "ALTER SUBSCRIPTION " + subscriptionName + " "
	enables          = altersMirror + "ENABLE"
	disables         = altersMirror + "DISABLE"
	refreshesMirror  = altersMirror + "REFRESH PUBLICATION"
	// sourceKeys would fill three partitions, one more than a table begins with.
	sourceKeys = 3 * source.KeysPerPart
)

// mirrorConfig is a run's source, and how its nodes follow that.
type mirrorConfig struct {
	source.Config
	timing mirror.Timing
}

// errand is what a client of a run with a source does in place of sending a statement.
type errand int

const (
	// commitsAtSource has the transaction as its statement's text.
	commitsAtSource errand = iota + 1
	// keepsStep is that too, but first waits a while for the mirrors to catch up. Otherwise most would arrive by a copy, or together.
	keepsStep
	subscribes
	readsMirrors
)

// The clients of such a run.
const (
	sourceClient = iota
	ownerClient
	firstReader
)

// mirrorOperations are for the owner of the mirrors.
var mirrorOperations = []operation{
	{weight: 2, write: func(a *author) *statement {
		return &statement{sql: disables, then: []*statement{{sql: enables, pause: a.pause()}}}
	}},
	{weight: 2, always: true, write: func(*author) *statement { return &statement{sql: refreshesMirror} }},
	{weight: 2, write: onMirror("CREATE INDEX ON %s (v)", "CREATE INDEX ON %s (note) USING INVERTED", "CREATE INDEX ON %s (x)")},
	{weight: 2, write: onMirror(
		"CREATE MATERIALIZED VIEW IF NOT EXISTS %s_kept BUILD IMMEDIATE REFRESH AUTO ON COMMIT DISTRIBUTED BY RANDOM BUCKETS 1 AS SELECT k, v FROM %[1]s",
		"CREATE MATERIALIZED VIEW IF NOT EXISTS %s_kept BUILD IMMEDIATE REFRESH AUTO ON MANUAL DISTRIBUTED BY RANDOM BUCKETS 1 AS SELECT k, v FROM %[1]s")},
	{weight: 2, write: onMirror("CREATE MATERIALIZED VIEW IF NOT EXISTS %s_counts AS SELECT v, count(*) AS n FROM %[1]s GROUP BY v")},
	{weight: 1, write: onMirror("ADMIN COMPACT TABLE %s")},
	{weight: 1, write: (*author).load},
}

// unseenByOwner are the errors of an owner who does not wait for the subscription, its tables or their columns.
var unseenByOwner = []sqlerr.State{sqlerr.UndefinedObject, sqlerr.UndefinedTable, sqlerr.UndefinedColumn, sqlerr.SerializationFailure}

func onMirror(formats ...string) func(*author) *statement {
	return func(a *author) *statement {
		return &statement{sql: fmt.Sprintf(oneOf(a.dice, formats...), oneOf(a.dice, a.mirrored...))}
	}
}

// mirror has one client commit at the source, one look after the subscription, and others read its tables.
func (a *author) mirror(p *plan) {
	for _, i := range a.Perm(len(source.Names))[:oneOf(a.dice, 1, 2, 2, 3)] {
		a.mirrored = append(a.mirrored, source.Names[i])
	}
	p.mirror = &mirrorConfig{
		source.Config{Tables: a.mirrored, Unpublished: when(a.oneIn(2), a.mirrored[1:min(len(a.mirrored), 2)]...), Latency: oneOf(a.dice, 0, ms/4, 3*ms), Beat: oneOf(a.dice, 30*ms, 200*ms)},
		mirror.Timing{Pace: oneOf(a.dice, 0, 5*ms, 30*ms), Idle: oneOf(a.dice, 10*ms, 100*ms), Survey: oneOf(a.dice, 40*ms, 400*ms), PendingBytes: oneOf[int64](a.dice, 1, 300, 2<<10, 1<<20)},
	}
	p.faults = append(p.faults, randomFaults(a.dice, sourceFaults)...)
	a.tables = randomTables(a.dice, 1, 1, func(*table) {})
	a.longestPause = oneOf(a.dice, 5*ms, 30*ms, 80*ms)
	m, owner := a.newSourceMenu(p.mirror), a.newMenu(mirrorOperations)
	for _, name := range when(a.oneIn(2), a.mirrored...) {
		p.opening = append(p.opening, &statement{errand: commitsAtSource, sql: fmt.Sprintf("add %s x 7; add %[1]s y null", name)})
	}
	for range a.IntN(4) {
		p.opening = append(p.opening, a.sourceTransaction(m))
	}
	if subscribe := (&statement{sql: "SUBSCRIBE", errand: subscribes, client: ownerClient}); a.oneIn(2) {
		p.opening = append(p.opening, subscribe)
	} else {
		p.statements = append(p.statements, subscribe)
	}
	readers, inStep := a.between(1, 2), oneOf(a.dice, 0, 2, 3, 4)
	for range a.between(10, 24) {
		transaction := a.sourceTransaction(m)
		if p.statements = append(p.statements, transaction); a.IntN(4) < inStep {
			transaction.errand, transaction.pause = keepsStep, transaction.pause/4
		}
		if !a.oneIn(3) {
			p.statements = append(p.statements, &statement{sql: "READ MIRRORS", errand: readsMirrors, client: firstReader + a.IntN(readers)})
		}
		if a.oneIn(4) {
			for _, s := range a.draw(owner, a.tables) {
				if s.client, s.pause = ownerClient, 4*s.pause; s.op == nil {
					s.tolerates, s.manner = unseenByOwner, prompt
				}
				p.statements = append(p.statements, s)
			}
		}
	}
}

// sourceStatement is a sort of what source.Server.Commit takes.
type sourceStatement struct {
	weight int
	// format has T for a table, K for a key, N for a number, C for a column, D for a default and I for a partition.
	format string
}

var (
	sourceWrites = []sourceStatement{{30, "insert T K N"}, {14, "update T K N"}, {6, "replace T K N"}, {8, "move T K K"}, {10, "delete T K"}}
	sourceDDL    = []sourceStatement{
		{1, "truncate T"}, {3, "add T C D"}, {2, "drop T C"}, {2, "rename T C C"}, {1, "widen T C"}, {1, "vacuum T"}, {1, "remake T"},
		{3, "add-part T"}, {2, "truncate-part T I"}, {1, "attach-part T N"}, {2, "drop-part T"},
		{1, "drop T x; add T x D"}, {1, "rename T x z; rename T y x; rename T z y"},
	}
)

// sourceMenu is some of those, and how often a run draws each.
type sourceMenu struct {
	formats []string
	weights []int
}

func (a *author) newSourceMenu(c *mirrorConfig) (m sourceMenu) {
	add := func(format string, weight int) {
		m.formats, m.weights = append(m.formats, format), append(m.weights, weight)
	}
	for _, s := range sourceWrites {
		add(s.format, s.weight*oneOf(a.dice, 1, 1, 2))
	}
	for _, s := range when(!a.oneIn(4), sourceDDL...) {
		add(s.format, s.weight*oneOf(a.dice, 0, 0, 1, 3))
	}
	for _, name := range c.Unpublished {
		add("publish "+name, 4)
	}
	return m
}

func (a *author) sourceTransaction(m sourceMenu) *statement {
	var statements []string
	for range oneOf(a.dice, 0, 1, 2, 3, 5, 8, 16) {
		words := strings.Fields(strings.ReplaceAll(m.formats[a.weighted(m.weights)], "T", oneOf(a.dice, a.mirrored...)))
		for i, word := range words {
			words[i] = a.fillIn(word)
		}
		statements = append(statements, strings.Join(words, " "))
		if words[0] == "insert" && a.oneIn(6) { // For rows that are alike.
			statements = append(statements, statements[len(statements)-1])
		}
	}
	return &statement{sql: strings.Join(statements, "; "), errand: commitsAtSource, client: sourceClient, pause: a.pause()}
}

func (a *author) fillIn(word string) string {
	switch word {
	case "K":
		return fmt.Sprint(min(a.IntN(sourceKeys), a.IntN(sourceKeys)))
	case "N":
		return fmt.Sprint(a.IntN(oneOf(a.dice, 4, 100)))
	case "C":
		return oneOf(a.dice, "x", "x", "x", "y", "y", "note")
	case "D":
		return oneOf(a.dice, "null", "7", "8", "9", "random")
	case "I":
		return fmt.Sprint(a.IntN(3))
	default:
		return word
	}
}

func (c *client) run(st *statement) {
	switch st.errand {
	case keepsStep:
		c.awaitPosition(func() bool { return c.appliedOn(c.machine) >= c.source.Last().End })
		fallthrough
	case commitsAtSource:
		c.observe("%s commits at the source: %s", c.nameOf(st), st.sql)
		if err := c.source.Commit(st.sql); err != nil {
			panic(err)
		}
	case subscribes:
		c.subscribe(st.number)
	case readsMirrors:
		c.awaitPosition(func() bool { return c.positionOn(c.machine).Serial != c.lastRead })
		if !c.stopping {
			c.readMirrors(st.number)
		}
	}
}

// subscribe takes a new slot each time, as a crash may have left the last one behind.
func (c *client) subscribe(number int) {
	c.subscriptions++
	slot := fmt.Sprint("slot", c.subscriptions)
	sql := fmt.Sprintf("CREATE SUBSCRIPTION %s CONNECTION 'model' PUBLICATION everything WITH (slot_name = '%s')", subscriptionName, slot)
	err := c.perform(&statement{number: number, sql: sql}).err
	isSure := !sqlerr.Is(err, sqlerr.CompletionUnknown) && !c.isDying() && !c.isExcused(sqlerr.ConnectionFailure)
	if err != nil && isSure && c.source.Confirmed(slot) != 0 {
		c.fail("leak", "a subscription that failed has left its slot: %v", err)
	}
}

// awaitPosition gives up after a little more than a subscriber's first rest.
func (c *client) awaitPosition(hasMoved func() bool) {
	peer{c.simulation, c.machine, c.host}.Await(c.host.Now().Add(120*ms), func() bool { return c.stopping || hasMoved() })
}

func isAboutSubscription(sql string) bool {
	return slices.ContainsFunc([]string{"CREATE", "ALTER", "DROP"}, func(verb string) bool { return strings.HasPrefix(sql, verb+" SUBSCRIPTION") })
}
