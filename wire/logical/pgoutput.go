package logical

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/troupe-db/troupe/internal/replication"
)

// decoder reads version 1 of pgoutput's messages. pglogrepl's own allocates twice for each value, and trusts lengths.
type decoder struct {
	layouts       map[uint32]layout
	inTransaction bool
}

// layout is what the last Relation of an OID said.
type layout struct {
	table   string
	columns int
}

// epoch is where the protocol's clock starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// decode returns nil for a message that says nothing of rows. The event's texts are parts of message.
func (d *decoder) decode(message []byte, sent time.Time) (replication.Event, error) {
	c := cursor{rest: message}
	kind := c.byte()
	if kind == 'O' || kind == 'Y' { // An origin, or the name of a type.
		return nil, nil
	}
	if kind != 'R' && d.inTransaction == (kind == 'B') {
		return nil, fmt.Errorf("message %q is out of turn", kind)
	}
	var event replication.Event
	switch kind {
	case 'B':
		at, committed := c.lsn(), time.UnixMicro(epoch.UnixMicro()+int64(c.uint64()))
		event, d.inTransaction = &replication.Begin{At: at, XID: c.uint32(), Age: max(0, sent.Sub(committed))}, true
	case 'C':
		c.take(1 + 8) // Flags, and the place that Begin gave.
		event, d.inTransaction = &replication.Commit{End: c.lsn()}, false
		c.uint64() // The time.
	case 'R':
		event = d.relation(&c)
	case 'I', 'U', 'D':
		event = d.change(kind, &c)
	case 'T':
		truncate := new(replication.Truncate)
		count := c.uint32()
		c.byte() // CASCADE and RESTART IDENTITY. The tables that it cascades to are listed.
		for ; count > 0 && c.err == nil; count-- {
			truncate.OIDs = append(truncate.OIDs, c.uint32())
		}
		event = truncate
	default:
		return nil, fmt.Errorf("message %q is unknown", kind)
	}
	if len(c.rest) > 0 {
		c.fail("is too long")
	}
	if c.err != nil {
		return nil, fmt.Errorf("message %q %w", kind, c.err)
	}
	return event, nil
}

func (d *decoder) relation(c *cursor) *replication.Relation {
	relation := &replication.Relation{OID: c.uint32()}
	table := c.name() + "." + c.name()
	c.byte() // The kind of replica identity.
	for count := c.uint16(); count > 0 && c.err == nil; count-- {
		relation.Columns = append(relation.Columns,
			replication.Column{Identifies: c.byte()&1 != 0, Name: c.name(), TypeOID: c.uint32(), Modifier: int32(c.uint32())})
	}
	if d.layouts == nil {
		d.layouts = map[uint32]layout{}
	}
	d.layouts[relation.OID] = layout{table, len(relation.Columns)}
	return relation
}

func (d *decoder) change(kind byte, c *cursor) *replication.Change {
	change := &replication.Change{OID: c.uint32()}
	layout, isKnown := d.layouts[change.OID]
	if !isKnown {
		c.fail("is of a relation that has not been described")
	}
	tag := c.byte()
	if kind != 'I' && (tag == 'K' || tag == 'O') {
		if change.Old = c.tuple(layout.columns); kind == 'D' {
			change.Verb = replication.Delete
			return change
		}
		tag = c.byte()
	}
	if kind == 'D' || tag != 'N' {
		c.fail("lacks its row")
	}
	if change.New = c.tuple(layout.columns); kind == 'U' {
		change.Verb = replication.Update
	}
	return change
}

// cursor reads zeros once it has failed.
type cursor struct {
	rest []byte
	err  error
}

func (c *cursor) fail(reason string) {
	if c.rest = nil; c.err == nil {
		c.err = errors.New(reason)
	}
}

var zeros [8]byte

func (c *cursor) take(n uint32) (taken []byte) {
	if uint64(n) > uint64(len(c.rest)) {
		c.fail("is cut short")
		return zeros[:]
	}
	taken, c.rest = c.rest[:n:n], c.rest[n:]
	return taken
}

func (c *cursor) byte() byte           { return c.take(1)[0] }
func (c *cursor) uint16() uint16       { return binary.BigEndian.Uint16(c.take(2)) }
func (c *cursor) uint32() uint32       { return binary.BigEndian.Uint32(c.take(4)) }
func (c *cursor) uint64() uint64       { return binary.BigEndian.Uint64(c.take(8)) }
func (c *cursor) lsn() replication.LSN { return replication.LSN(c.uint64()) }

func (c *cursor) name() string {
	name, rest, isEnded := bytes.Cut(c.rest, []byte{0})
	if c.rest = rest; !isEnded {
		c.fail("is cut short")
	}
	return string(name)
}

func (c *cursor) tuple(columns int) []replication.Field {
	if int(c.uint16()) != columns {
		c.fail("has a row that does not fit its relation")
	}
	fields := make([]replication.Field, columns)
	for i := range fields {
		switch c.byte() {
		case 't':
			fields[i] = replication.Field{Text: c.take(c.uint32()), Form: replication.Given}
		case 'u':
			fields[i].Form = replication.Unchanged
		case 'n':
		default:
			c.fail("has a value that is not text")
		}
	}
	return fields
}
