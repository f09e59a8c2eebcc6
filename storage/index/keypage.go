package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/encoding"
)

// restartKeys is how often a key is stored whole, so that a seek can start there.
const restartKeys = 16

// KeyPage is the ascending, distinct keys of some consecutive rows.
//
//	| for each key: bytes shared with the key before(n) | the rest(s) |
//
// Every sixteenth key, from the first on, shares nothing. Each other shares all that it can.
type KeyPage struct {
	data []byte
	// restarts has the offset in data of each whole key, and prefixes its first
	// eight bytes past the `common` that all keys of the page start with.
	restarts []uint32
	prefixes []uint64
	common   int
}

// ParseKeyPage reads a page of that many keys, and keeps data.
func ParseKeyPage(data []byte, count int) (*KeyPage, error) {
	p := &KeyPage{data: data, common: math.MaxInt}
	restarts := min((count+restartKeys-1)/restartKeys, len(data))
	p.restarts, p.prefixes = make([]uint32, 0, restarts), make([]uint64, restarts)
	at := 0
	for left := count; left > 0; left -= restartKeys {
		p.restarts = append(p.restarts, uint32(at))
		next, common, err := checkStretch(data, at, min(left, restartKeys))
		if err != nil {
			return nil, err
		}
		at, p.common = next, min(p.common, common, sharedBytes(p.restartKey(0), p.restartKey(len(p.restarts)-1)))
	}
	if at < len(data) {
		return nil, errors.New("bytes follow the last key of a page")
	}
	for i := range p.restarts {
		p.prefixes[i] = keys.Prefix(p.restartKey(i)[p.common:])
	}
	return p, nil
}

func appendEntry(page []byte, shared int, rest []byte) []byte {
	// Neighbours mostly differ in a byte or two, which is not worth a call to copy.
	switch size := len(rest); {
	case shared < 0x80 && size == 1:
		return append(page, byte(shared), 1, rest[0])
	case shared < 0x80 && size == 2:
		return append(page, byte(shared), 2, rest[0], rest[1])
	default:
		return encoding.AppendSized(encoding.AppendCount(page, shared), rest)
	}
}

// checkStretch passes over a whole key at an offset in data, and those that follow it, so many in all.
// It returns the offset after them, and the least that any of the others shares.
func checkStretch(data []byte, at, count int) (next, common int, err error) {
	common = math.MaxInt
	previousBytes := 0
	for i := range count {
		if at+2 > len(data) {
			return 0, 0, errors.New("a key page ends too soon")
		}
		shared, size := int(data[at]), int(data[at+1])
		if shared|size < 0x80 && shared <= previousBytes && at+2+size <= len(data) {
			at += 2 + size
		} else {
			f := encoding.ReadFields(data[at:])
			shared, size = f.Count(previousBytes), len(f.Sized())
			at = len(data) - len(f.Bytes(f.Left()))
			if err := f.Finish(); err != nil {
				return 0, 0, err
			}
		}
		if previousBytes = shared + size; i > 0 {
			common = min(common, shared)
		}
	}
	return at, common, nil
}

// entry reads the key at an offset in data.
func (p *KeyPage) entry(at int) (shared int, rest []byte, next int) {
	shared, size := int(p.data[at]), int(p.data[at+1])
	if shared|size >= 0x80 {
		return p.longEntry(at)
	}
	return shared, p.data[at+2 : at+2+size], at + 2 + size
}

func (p *KeyPage) longEntry(at int) (shared int, rest []byte, next int) {
	n, sharedSize := binary.Uvarint(p.data[at:])
	size, sizeSize := binary.Uvarint(p.data[at+sharedSize:])
	at += sharedSize + sizeSize
	return int(n), p.data[at : at+int(size)], at + int(size)
}

func (p *KeyPage) restartKey(restart int) []byte {
	_, key, _ := p.entry(int(p.restarts[restart]))
	return key
}

// AppendKeys adds to out at most so many keys, from position `from` on.
func (p *KeyPage) AppendKeys(out *keys.Block, from, most int) {
	var buffer [64]byte
	key := buffer[:0]
	for i, at := from-from%restartKeys, int(p.restarts[from/restartKeys]); at < len(p.data) && i-from < most; i++ {
		shared, rest, next := p.entry(at)
		if key, at = append(key[:shared], rest...), next; i >= from {
			out.Append(key)
		}
	}
}

// SizeBytes returns the memory that p takes.
func (p *KeyPage) SizeBytes() int64 { return int64(cap(p.data) + 12*cap(p.restarts)) }

func sharedBytes(a, b []byte) int {
	n := min(len(a), len(b))
	a, b = a[:n], b[:n]
	for i := range a {
		if a[i] != b[i] {
			return i
		}
	}
	return n
}

// KeyCursor looks up keys in a page, in ascending order.
type KeyCursor struct {
	page *KeyPage
	// position is that of the first key that is not below the last target, and next is the offset
	// of the key after. The key is head and rest joined; head belongs to a target, and is never copied.
	position, next int
	head, rest     []byte
	isPastEnd      bool
}

// Start returns a cursor on the page's first key.
func (p *KeyPage) Start() KeyCursor {
	c := KeyCursor{page: p}
	c.moveTo(0)
	return c
}

func (c *KeyCursor) moveTo(restart int) {
	c.position, c.head = restart*restartKeys, nil
	_, c.rest, c.next = c.page.entry(int(c.page.restarts[restart]))
}

// Seek returns the position of target in the page, if it is there. No target may be
// below an earlier one, and their bytes must not change while the cursor is in use.
func (c *KeyCursor) Seek(target []byte) (position int, found bool) {
	if c.skipRestarts(target); c.isPastEnd {
		return 0, false
	}
	// matched is how many bytes the current key shares with target. An earlier
	// target began with head, so one that does not is above the current key.
	matched, rest := sharedBytes(c.head, target), c.rest
	shared := len(c.head)
	for p := c.page; ; c.position++ {
		// A key that shares more with the one before than target did is, like that one, below target.
		if shared <= matched {
			tail := target[shared:]
			n := sharedBytes(rest, tail)
			if n == len(tail) || n < len(rest) && rest[n] > tail[n] {
				c.head, c.rest = target[:shared], rest
				return c.position, n == len(tail) && n == len(rest)
			}
			matched = shared + n
		}
		if c.next == len(p.data) {
			c.isPastEnd = true
			return 0, false
		}
		// This is entry, which is too large to be inlined.
		at := c.next + 2
		if size := int(p.data[at-1]); size|int(p.data[at-2]) < 0x80 {
			shared, rest, c.next = int(p.data[at-2]), p.data[at:at+size], at+size
		} else {
			shared, rest, c.next = p.longEntry(c.next)
		}
	}
}

// skipRestarts moves to the last whole key that is not above target, if that lies ahead.
func (c *KeyCursor) skipRestarts(target []byte) {
	p := c.page
	current := c.position / restartKeys
	// A target that starts unlike the page's keys is below them all, or above.
	if p.common > 0 {
		start := p.restartKey(0)[:p.common]
		if order := bytes.Compare(clip(target, p.common), start); order != 0 {
			c.isPastEnd = c.isPastEnd || order > 0
			return
		}
	}
	prefix := keys.Prefix(target[p.common:])
	last := current
	for last+1 < len(p.prefixes) && p.prefixes[last+1] < prefix {
		last++
	}
	for last+1 < len(p.prefixes) && p.prefixes[last+1] == prefix && bytes.Compare(p.restartKey(last+1), target) <= 0 {
		last++
	}
	if last > current {
		c.moveTo(last)
	}
}
