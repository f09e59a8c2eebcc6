package logical

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// chunkBytes is large enough to make a handover's cost vanish, and small enough to stay in the cache.
const chunkBytes = 256 << 10

type snapshot struct {
	source *source
	ctx    context.Context
	end    context.CancelFunc
	survey *survey
	// first has the snapshot, and exports it to the other readers under name. It is nil once a reader has taken it over.
	first *conn
	name  string

	readers sync.WaitGroup
	chunks  chan delivery
	// free has the buffers that are not in use. lent is the caller's.
	free       chan []byte
	lent       []byte
	tablesLeft int
	err        error
}

type delivery struct {
	replication.Chunk
	err error
}

func (s *source) Snapshot(publications []string) (replication.Snapshot, error) {
	first, err := s.server.connect(s.ctx, asClient)
	if err != nil {
		return nil, err
	}
	p := &snapshot{source: s, first: first}
	p.ctx, p.end = context.WithCancel(s.ctx)
	at, err := p.take()
	if err == nil {
		p.survey, err = new(surveyor).survey(p.ctx, first, publications)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	p.survey.At = at
	return p, nil
}

// take makes a slot, which alone can tell the place in the log that a snapshot stands for, and drops it again.
func (p *snapshot) take() (replication.LSN, error) {
	control, name := p.source.control, quoteName("troupe_copy_"+strings.ToLower(rand.Text()))
	slot, err := pglogrepl.CreateReplicationSlot(p.ctx, control.pg, name, "pgoutput",
		pglogrepl.CreateReplicationSlotOptions{Temporary: true, SnapshotAction: "(SNAPSHOT 'export')"})
	if err != nil {
		return 0, adviseOnSlots(control.explain(p.ctx, err))
	}
	err = p.first.query(p.ctx, beginAt(slot.SnapshotName)+"; SELECT pg_export_snapshot()", func(r *row) { p.name = r.text() })
	return parseLSN(slot.ConsistentPoint), cmp.Or(err, control.query(p.ctx, "DROP_REPLICATION_SLOT "+name, nil))
}

func beginAt(snapshot string) string {
	return beginReading + "; SET TRANSACTION SNAPSHOT " + quoteText(snapshot)
}

func (p *snapshot) Survey() *replication.Survey { return &p.survey.Survey }

func (p *snapshot) Copy(tables []*replication.Published, width int) {
	conns := []*conn{p.first}
	for p.first = nil; len(conns) < min(width, len(tables)); {
		c, err := p.source.server.connect(p.ctx, asClient)
		if sqlerr.Is(err, sqlerr.TooManyConnections) {
			break // Fewer readers will do.
		}
		if err == nil {
			conns = append(conns, c)
			err = c.query(p.ctx, beginAt(p.name), nil)
		}
		if p.err = err; err != nil {
			for _, c := range conns {
				c.close()
			}
			return
		}
	}
	// Each reader fills one buffer while another waits its turn, and the caller has one.
	buffers := 2*len(conns) + 1
	p.chunks, p.free, p.tablesLeft = make(chan delivery, buffers+len(conns)), make(chan []byte, buffers), len(tables)
	for range buffers {
		p.free <- make([]byte, 0, chunkBytes)
	}
	for i, share := range shareOut(tables, len(conns)) {
		p.readers.Go((&reader{snapshot: p, conn: conns[i], tables: share}).run)
	}
}

// shareOut gives each table, the largest first, to the reader that has the least so far.
func shareOut(tables []*replication.Published, readers int) [][]*replication.Published {
	// A table that has not been analyzed has no Bytes yet, and an empty one still costs a round trip.
	cost := func(t *replication.Published) int64 { return max(t.Bytes, 64*t.Rows, 0) + 32<<10 }
	shares, loads := make([][]*replication.Published, readers), make([]int64, readers)
	for _, t := range slices.SortedStableFunc(slices.Values(tables), func(a, b *replication.Published) int { return cmp.Compare(cost(b), cost(a)) }) {
		i := slices.Index(loads, slices.Min(loads))
		shares[i], loads[i] = append(shares[i], t), loads[i]+cost(t)
	}
	return shares
}

func (p *snapshot) Next() (replication.Chunk, error) {
	if p.lent != nil {
		p.free <- p.lent[:0]
		p.lent = nil
	}
	for p.err == nil {
		if p.tablesLeft == 0 {
			return replication.Chunk{}, io.EOF
		}
		select {
		case d := <-p.chunks:
			if p.lent, p.err = d.Data, d.err; d.IsLast {
				p.tablesLeft--
			}
			return d.Chunk, d.err
		case <-p.ctx.Done():
			p.err = p.source.server.explain(p.ctx, p.ctx.Err())
		case <-time.After(p.source.server.patience / 4):
			// A reader may rightly be silent for long, behind a lock or a row filter. The server may not.
			p.err = p.source.control.query(p.ctx, "SELECT", nil)
		}
	}
	return replication.Chunk{}, p.err
}

func (p *snapshot) Close() {
	p.end()
	p.readers.Wait()
	if p.first != nil {
		p.first.close()
	}
}
