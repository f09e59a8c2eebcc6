//go:build unix

package server_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

const (
	lanes = 3

	ordersTable  = "CREATE TABLE orders (id BIGINT, lane INT, revision INT, amount BIGINT, note TEXT) UNIQUE KEY(id) DISTRIBUTED BY HASH(id) BUCKETS 4"
	orderColumns = "id, lane, revision, amount, note"
	// digestQuery reads every column. It takes what follows FROM.
	digestQuery = "SELECT lane, max(revision), count(*), sum(amount), sum(id * revision), sum(ascii(note)) FROM %s GROUP BY lane ORDER BY lane"
)

// orders is the model of a table whose keys are dealt out to lanes, with one writer each. Every commit of a lane
// leaves a row with its number, the revision. So any reader's answer says which state it must be that of.
type orders [lanes]*lane

type revisions [lanes]int

type lane struct {
	number int
	random *rand.Rand
	// rows, by key, and now belong to the writer. A row of revision 0 is absent.
	rows []order
	now  digest

	acknowledged atomic.Int64
	mu           sync.Mutex
	// history has the digest of each revision from before it is sent.
	history []digest
}

type order struct{ id, revision, amount int }

type digest struct{ rows, amounts, revisions, initials int }

func (o order) note() []byte { return appendNoise(nil, o.id<<24+o.revision) }

func (o order) format(layout string) string {
	return fmt.Sprintf(layout, o.id, o.id%lanes, o.revision, o.amount, o.note())
}

func (d *digest) add(o order, sign int) {
	if o.revision > 0 {
		d.rows += sign
		d.amounts += sign * o.amount
		d.revisions += sign * o.id * o.revision
		d.initials += sign * int(o.note()[0])
	}
}

func newOrders(keys int) *orders {
	var o orders
	for n := range o {
		o[n] = &lane{number: n, random: rand.New(rand.NewPCG(1, uint64(n))), rows: make([]order, keys), history: []digest{{}}}
	}
	return &o
}

func (l *lane) id(key int) int { return key*lanes + l.number }

func (l *lane) set(key int, o order) order {
	l.now.add(l.rows[key], -1)
	l.now.add(o, 1)
	l.rows[key] = o
	return o
}

func (l *lane) replace(key int) order {
	return l.set(key, order{l.id(key), len(l.history), l.random.IntN(1e6)})
}

// commit sends the changes that the model has had since the last one.
func (l *lane) commit(send func() error) error {
	l.mu.Lock()
	l.history = append(l.history, l.now)
	l.mu.Unlock()
	if err := send(); err != nil {
		return err
	}
	l.acknowledged.Add(1)
	return nil
}

// write makes one commit, most often a small upsert, and reads a row back.
func (l *lane) write(c *soakConn, round int) error {
	key := l.random.IntN(len(l.rows))
	var sql string
	switch {
	case round%50 == 5:
		if err := l.copy(c, len(l.rows)/25); err != nil {
			return err
		}
		return l.lookUp(c, key)
	case round%10 == 3:
		l.set(key, order{})
		sql = fmt.Sprintf("DELETE FROM orders WHERE id = %d; ", l.id(key)) + l.upsert(l.random.IntN(len(l.rows)), 1)
	case round%10 == 7 && l.rows[key].revision > 0:
		o := l.set(key, order{l.id(key), len(l.history), l.rows[key].amount + 1})
		sql = fmt.Sprintf("UPDATE orders SET amount = amount + 1, revision = %d, note = '%s' WHERE id = %d", o.revision, o.note(), o.id)
	default:
		sql = l.upsert(key, 1+l.random.IntN(20))
	}
	if err := l.commit(func() error { return c.run(sql) }); err != nil {
		return err
	}
	return l.lookUp(c, key)
}

// upsert replaces the row of key, and then random ones.
func (l *lane) upsert(key, rows int) string {
	tuples := make([]string, rows)
	for i := range tuples {
		tuples[i] = l.replace(key).format("(%d, %d, %d, %d, '%s')")
		key = l.random.IntN(len(l.rows))
	}
	return "INSERT INTO orders (" + orderColumns + ") VALUES " + strings.Join(tuples, ", ")
}

func (l *lane) copy(c *soakConn, rows int) error {
	var lines bytes.Buffer
	for _, key := range l.random.Perm(len(l.rows))[:rows] {
		lines.WriteString(l.replace(key).format("%d\t%d\t%d\t%d\t%s\n"))
	}
	return l.commit(func() error {
		_, err := c.CopyFrom(c.ctx, &lines, "COPY orders ("+orderColumns+") FROM STDIN")
		return err
	})
}

func (l *lane) lookUp(c *soakConn, key int) error {
	result := c.ExecParams(c.ctx, "SELECT "+orderColumns+" FROM orders WHERE id = $1", [][]byte{fmt.Append(nil, l.id(key))}, nil, nil, nil).Read()
	if result.Err != nil {
		return result.Err
	}
	if got, want := harness.Lines(result.Rows), orderLines(l.rows[key:key+1]); !slices.Equal(got, want) {
		return fmt.Errorf("order %d is %q, want %q", l.id(key), got, want)
	}
	return nil
}

func orderLines(rows []order) (all []string) {
	for _, o := range rows {
		if o.revision > 0 {
			all = append(all, o.format("%d %d %d %d %s"))
		}
	}
	return all
}

func (o *orders) acknowledged() (r revisions) {
	for n, l := range o {
		r[n] = int(l.acknowledged.Load())
	}
	return r
}

func (o *orders) sent() (r revisions) {
	for n, l := range o {
		l.mu.Lock()
		r[n] = len(l.history) - 1
		l.mu.Unlock()
	}
	return r
}

// check holds the rows of a digestQuery to a state of each lane that was the newest at some time during read.
func (o *orders) check(read func() ([]string, error)) error {
	earliest := o.acknowledged()
	rows, err := read()
	if err != nil {
		return err
	}
	return o.checkDigests(rows, earliest, o.sent())
}

func (o *orders) checkDigests(rows []string, earliest, latest revisions) error {
	if len(rows) != lanes {
		return fmt.Errorf("the digests are %q", rows)
	}
	for n, l := range o {
		var number, revision int
		var got digest
		if _, err := fmt.Sscan(rows[n], &number, &revision, &got.rows, &got.amounts, &got.revisions, &got.initials); err != nil || number != n {
			return fmt.Errorf("the digests are %q", rows)
		}
		if revision < earliest[n] || revision > latest[n] {
			return fmt.Errorf("lane %d is at revision %d, want %d to %d", n, revision, earliest[n], latest[n])
		}
		l.mu.Lock()
		want := l.history[revision]
		l.mu.Unlock()
		if got != want {
			return fmt.Errorf("lane %d at revision %d has %+v, want %+v", n, revision, got, want)
		}
	}
	return nil
}

// checkRows compares every value, once the writers have ended.
func (o *orders) checkRows(c *soakConn) error {
	for n, l := range o {
		got, err := c.query(fmt.Sprintf("SELECT %s FROM orders WHERE lane = %d ORDER BY id", orderColumns, n))
		if err != nil {
			return err
		}
		want := orderLines(l.rows)
		if len(got) != len(want) {
			return fmt.Errorf("lane %d has %d rows, want %d", n, len(got), len(want))
		}
		for i := range want {
			if got[i] != want[i] {
				return fmt.Errorf("got the order %s, want %s", got[i], want[i])
			}
		}
	}
	return nil
}
