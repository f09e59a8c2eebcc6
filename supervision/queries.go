package supervision

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/internal/meter"
	"github.com/troupe-db/troupe/internal/sql/activity"
)

// Ended statements are kept in classes, so that many of one sort do not push out those of another.
const (
	tensOfMilliseconds = iota
	hundredsOfMilliseconds
	secondsAndMore
	unsuccessful
	polls
	notableClasses
	// brief ones come by the hundred thousand a second, and so are kept in shards.
	brief = notableClasses

	queriesPerClass = 200
	recentPolls     = 16
	queryShards     = 16
)

func classOf(row *activity.Query, kind QueryKind) (class, most int) {
	switch {
	case kind == consoleQuery:
		return polls, recentPolls
	case row.State != activity.QueryDone:
		return unsuccessful, queriesPerClass
	case row.Took < 10*time.Millisecond:
		return brief, queriesPerClass
	case row.Took < 100*time.Millisecond:
		return tensOfMilliseconds, queriesPerClass
	case row.Took < time.Second:
		return hundredsOfMilliseconds, queriesPerClass
	default:
		return secondsAndMore, queriesPerClass
	}
}

// queries are a node's ended statements: counts of all, and the most recent ones. Any goroutine may use them.
type queries struct {
	// A connection keeps to one shard, and so seldom meets another at its lock.
	shards [queryShards]queryShard

	mu      sync.Mutex
	notable [notableClasses]ring[activity.Query]
	lastID  atomic.Int64
}

type queryShard struct {
	mu          sync.Mutex
	rowsRead    atomic.Int64
	rowsWritten int64
	brief       ring[activity.Query]
	kinds       [queryKinds]QueryCounts
}

// QueryCounts are those of the ended statements of one kind.
type QueryCounts struct {
	Outcomes  [activity.Outcomes]int64
	Durations meter.Histogram
}

func (q *queries) shard(pid int32) *queryShard { return &q.shards[uint32(pid)%queryShards] }

func (q *queries) add(row *activity.Query, kind QueryKind, hasWritten bool) {
	class, most := classOf(row, kind)
	shard := q.shard(row.PID)
	shard.mu.Lock()
	shard.kinds[kind].Outcomes[row.State]++
	if shard.kinds[kind].Durations.Observe(row.Took); hasWritten {
		shard.rowsWritten += row.Rows
	}
	if class == brief {
		shard.brief.add(row, most)
	}
	shard.mu.Unlock()
	if class != brief {
		q.mu.Lock()
		q.notable[class].add(row, most)
		q.mu.Unlock()
	}
}

func (q *queries) recent() (rows []activity.Query) {
	for i := range q.shards {
		shard := &q.shards[i]
		shard.mu.Lock()
		rows = shard.brief.appendTo(rows)
		shard.mu.Unlock()
		if len(rows) > queriesPerClass {
			slices.SortFunc(rows, byID)
			rows = slices.Delete(rows, 0, len(rows)-queriesPerClass)
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for class := range q.notable {
		rows = q.notable[class].appendTo(rows)
	}
	return rows
}

func byID(a, b activity.Query) int { return cmp.Compare(a.ID, b.ID) }

// count adds the shards up.
func (q *queries) count(r *Reading) {
	for i := range q.shards {
		shard := &q.shards[i]
		shard.mu.Lock()
		r.RowsRead, r.RowsWritten = r.RowsRead+shard.rowsRead.Load(), r.RowsWritten+shard.rowsWritten
		for kind := range shard.kinds {
			r.ByKind[kind].Durations.Add(&shard.kinds[kind].Durations)
			for outcome, count := range shard.kinds[kind].Outcomes {
				if r.ByKind[kind].Outcomes[outcome] += count; QueryKind(kind) != consoleQuery {
					r.Queries += count
				}
			}
		}
		shard.mu.Unlock()
	}
}

func (o *outlook) Queries() []activity.Query {
	node := o.session.node
	var running []activity.Query
	for _, s := range node.connections.all() {
		running = s.appendRunning(running, node.host.Now())
	}
	// Of a statement that has ended meanwhile, the later row comes first and stays.
	rows := append(node.queries.recent(), running...)
	slices.SortStableFunc(rows, byID)
	return slices.CompactFunc(rows, func(a, b activity.Query) bool { return a.ID == b.ID })
}
