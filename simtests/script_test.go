package simtests

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/disk"
	"github.com/troupe-db/troupe/simtests/source"
	"github.com/troupe-db/troupe/simtests/world"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/supervision/mirror"
)

// lineTime is how long a script runs on after each line: enough for an actor to restart, and too little for any upkeep.
const lineTime = 10 * ms

// TestScripts plays the known races. Each begins with "run" and any settings: seed=N for that seed's limits, then
// small-write-bytes, tail-rowsets, piece-bytes, segment-rows or labels. Events happen oldest first, except as these lines say:
//
//	NAME: SQL [< ROW ROW…]   a client sends a statement, and a COPY's rows; one named partial… sends a partial update
//	drop NAME                its connection ends. That otherwise happens after each statement that leaves no block open
//	hold TEXT                events whose names contain the text wait
//	release TEXT             they go on, and there must be one
//	pass TEXT                the oldest of them happens, and the others still wait
//	panic [N] TEXT           the receiver of the next such message panics, at its Nth send or else at once
//	wait DURATION            time passes
//	rest                     the node must come to rest holding nothing
//
// Any other line is an action of a trace, such as "crash", "start" or "fail sync". The output has each result as it comes.
//
// With nodes=N, a cluster of n1 to nN has formed, which n1 leads, and one more may start; kept-bytes is a setting too.
// Its tick is 50ms. A client named NAME@n2 connects to n2, and any other to n1. "calm" waits until all nodes are present and agree.
//
// With source=(TABLE, …), and perhaps unpublished=(TABLE, …) after it, there is a model of PostgreSQL to subscribe to, and "source TEXT" commits there.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			p := &player{simulation: newSimulation(trial{}, &plan{config: scriptConfig(t, d)})}
			defer p.end()
			p.onStart, p.phase = func() {}, faulty
			for line := range strings.SplitSeq(p.opening()+d.Input, "\n") {
				if err := p.play(line); err != nil || p.violation != nil {
					d.Fatalf(t, "%s: %v %v\n%v", line, err, p.violation, &p.trace)
				}
			}
			var unspent []disk.Op
			for _, m := range p.machines {
				unspent = append(unspent, m.disk.Unspent()...)
			}
			if len(p.holds)+len(p.panics)+len(unspent) > 0 || !p.clientsHaveLeft() {
				d.Fatalf(t, "at the end these are left: holds %q, panics %q, failures %q; %s\n%v", p.holds, p.panics, unspent, p.unfinished(), &p.trace)
			}
			return p.output.String()
		})
	})
}

func scriptConfig(t *testing.T, d *datadriven.TestData) config {
	if d.Cmd != "run" {
		d.Fatalf(t, "a script begins with run, not %q", d.Cmd)
	}
	c := config{threads: 2, limits: supervision.DefaultLimits()}
	c.limits.CacheBytes = 0
	for _, arg := range d.CmdArgs {
		var seed uint64
		var nodes int
		if limit := map[string]*int{
			"small-write-bytes": &c.limits.SmallWriteBytes, "tail-rowsets": &c.limits.TailRowsets,
			"piece-bytes": &c.limits.PieceBytes, "segment-rows": &c.limits.SegmentRows, "labels": &c.limits.Labels,
		}[arg.Key]; limit != nil {
			arg.Scan(t, 0, limit)
		} else if arg.Key == "seed" {
			arg.Scan(t, 0, &seed)
			c = trial{seed: seed}.plan().config
		} else if arg.Key == "nodes" {
			arg.Scan(t, 0, &nodes)
			c.clusterConfig = clusterConfig{
				nodes: append(make([]nodeConfig, nodes), nodeConfig{spare: true}), timing: coarseTiming(50 * ms), groups: 6, storeCacheBytes: 1 << 20,
			}
			c.limits.RemoteRestTicks = 1
		} else if arg.Key == "source" {
			c.mirror = &mirrorConfig{source.Config{Tables: arg.Vals, Beat: 100 * ms}, mirror.Timing{Idle: 100 * ms, Survey: 100 * ms, PendingBytes: 1}}
		} else if arg.Key == "unpublished" {
			c.mirror.Unpublished = arg.Vals
		} else if arg.Key == "kept-bytes" {
			arg.Scan(t, 0, &c.keptBytes)
		} else {
			d.Fatalf(t, "there is no setting %q", arg.Key)
		}
	}
	return c
}

type player struct {
	*simulation
	holds, panics []string
	panicSend     string
	output        strings.Builder
}

// opening returns the lines that come before a script's own.
func (p *player) opening() (lines string) {
	if p.cluster == nil {
		return "start\n"
	}
	for _, m := range p.machinesThat(func(m *machine) bool { return m.belongs }) {
		lines += m.name + " start\nwait 500ms\n"
	}
	return lines + "calm\n"
}

func (p *player) play(line string) (err error) {
	switch verb, rest, _ := strings.Cut(line, " "); {
	case verb == "#":
		return nil
	case strings.HasSuffix(verb, ":"):
		p.send(strings.TrimSuffix(verb, ":"), rest)
	case verb == "drop":
		c := p.inBlock(rest)
		err = doIf(c != nil, func() { c.running = true })
	case verb == "hold":
		p.holds = append(p.holds, rest)
	case verb == "release":
		held := slices.ContainsFunc(p.world.Ready(nil), func(e *world.Event) bool { return strings.Contains(e.String(), rest) })
		err = doIf(held && slices.Contains(p.holds, rest), func() { p.holds = slices.DeleteFunc(p.holds, func(h string) bool { return h == rest }) })
	case verb == "pass":
		ready := p.world.Ready(nil)
		at := slices.IndexFunc(ready, func(e *world.Event) bool { return strings.Contains(e.String(), rest) })
		err = doIf(at >= 0, func() { p.happen(ready[at]) })
	case verb == "panic":
		send, text, _ := strings.Cut(rest, " ")
		if _, err := strconv.Atoi(send); err != nil {
			send, text = "0", rest
		}
		p.panics, p.panicSend = append(p.panics, text), send
	case verb == "wait":
		duration, err := time.ParseDuration(rest)
		p.runFor(duration)
		return err
	case verb == "rest":
		return p.operate(func(operator *client) { p.checkAtRest(operator) })
	case verb == "calm" && p.cluster != nil:
		return p.operate(func(*client) { p.awaitCalm(p.timing.Absence) })
	default:
		err = p.do(line)
		if verb == "crash" {
			p.holds = nil
		} else if rest == "crash" {
			p.holds = slices.DeleteFunc(p.holds, func(held string) bool { return strings.HasPrefix(held, verb+".") })
		}
	}
	p.runFor(lineTime)
	return err
}

func (p *player) send(name, text string) {
	sql, rows, _ := strings.Cut(text, " < ")
	s := &statement{sql: sql, input: strings.ReplaceAll(rows, " ", "\n"), partial: strings.HasPrefix(name, "partial")}
	if c := p.inBlock(name); c != nil {
		c.running, c.current = true, s
		return
	}
	c := p.newClient(name)
	_, at, _ := strings.Cut(name, "@")
	c.machine, c.running, c.current = cmp.Or(p.machineNamed(at), p.machines[0]), true, s
	p.clients = append(p.clients, c)
	p.world.Go(c.host, name, func() {
		for c.current != nil {
			p.report(c)
			if c.current = nil; c.session != nil && c.session.Status() != planner.Idle {
				c.running = false
				p.world.WaitUntil(func() bool { return c.running })
			}
		}
		c.disconnect()
		c.running = false
	})
}

// report sends a client's current statement, and prints the result.
func (p *player) report(c *client) {
	s, a := c.current, answer{err: c.connect()}
	if a.err == nil && s.partial {
		a = c.send(&statement{sql: "SET enable_unique_key_partial_update = on"})
	}
	if a.err == nil {
		a = c.send(s)
	}
	switch {
	case a.err != nil:
		fmt.Fprintf(&p.output, "%s: error %s\n", c.name, sqlerr.From(a.err).State)
	case a.rows != nil && s.sql != backsUp || strings.HasPrefix(s.sql, "SELECT"):
		fmt.Fprintf(&p.output, "%s: [%s]\n", c.name, strings.Join(a.rows, " | "))
	case !strings.HasPrefix(c.name, "setup") && !strings.HasPrefix(s.sql, "BEGIN"):
		fmt.Fprintf(&p.output, "%s: done\n", c.name)
	}
}

// inBlock returns the client of a name that is between two statements of a block, or nil.
func (p *player) inBlock(name string) *client {
	if i := slices.IndexFunc(p.clients, func(c *client) bool { return c.name == name && c.session != nil && !c.running }); i >= 0 {
		return p.clients[i]
	}
	return nil
}

func (p *player) operate(work func(operator *client)) error {
	operator, done := p.newClient("operator"), false
	operator.machine = p.upMachines()[0]
	p.world.Go(operator.host, operator.name, func() {
		work(operator)
		operator.disconnect()
		done = true
	})
	for i := 0; i < 12 && !done; i++ {
		for end := p.world.Now().Add(p.settlingTime()); !done && p.violation == nil && p.world.Now().Before(end); {
			p.step(scripted{p, end})
		}
	}
	return doIf(done, func() {})
}

func (p *player) runFor(duration time.Duration) {
	for end := p.world.Now().Add(duration); p.world.Now().Before(end) && p.violation == nil; {
		p.step(scripted{p, end})
	}
}

type scripted struct {
	*player
	end time.Time
}

func (d scripted) act(s *simulation) {
	for _, e := range s.ready {
		names := func(text string) bool { return strings.Contains(e.String(), text) }
		if slices.ContainsFunc(d.holds, names) {
			continue
		}
		if i := slices.IndexFunc(d.panics, names); i >= 0 && e.CanPanic() {
			d.panics = slices.Delete(d.panics, i, i+1)
			s.must("panic %s %v", d.panicSend, e)
		} else {
			s.happen(e)
		}
		return
	}
	wait := d.end.Sub(s.world.Now())
	if next, exists := s.world.UntilNextTimer(); exists {
		wait = min(wait, next)
	}
	s.wait(wait)
}
