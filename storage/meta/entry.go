package meta

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/blob"
)

// A key is its owner (8 bytes), its kind (1) and the rest, all big-endian.
//
//	owner   kind  rest                                           value
//	0       h                                                    the summary
//	0       c     id(8)                                          a catalog object
//	0       g     commit(8) ordinal(4)                           garbage
//	0       l     transaction(8)                                 a label
//	0       n     id(8)                                          a counter
//	0       p     id(8)                                          a job's or a subscription's position
//	tablet  m     writer(8) sequence(4) version(8) revision(8)   a Roaring bitmap of marks
//	tablet  r     revision(8)                                    a rowset
const (
	kindSummary  = 'h'
	kindObject   = 'c'
	kindGarbage  = 'g'
	kindCounter  = 'n'
	kindLabel    = 'l'
	kindPosition = 'p'
	kindMarks    = 'm'
	kindRowset   = 'r'

	// node owns the entries that belong to no tablet.
	node catalog.TabletID = 0

	ownerBytes  = 8
	prefixBytes = ownerBytes + 1
	maxKeyBytes = prefixBytes + 28
)

var keyBytes = [256]int{
	kindSummary: prefixBytes, kindObject: prefixBytes + 8, kindGarbage: prefixBytes + 12,
	kindCounter: prefixBytes + 8, kindLabel: prefixBytes + 8, kindPosition: prefixBytes + 8,
	kindMarks: maxKeyBytes, kindRowset: prefixBytes + 8,
}

var be = binary.BigEndian

func validKey(key []byte) bool { return len(key) >= prefixBytes && len(key) == keyBytes[kindOf(key)] }

func ownerOf(key []byte) catalog.TabletID { return catalog.TabletID(be.Uint64(key)) }

func kindOf(key []byte) byte { return key[ownerBytes] }

// numberOf returns what follows the kind: an id, a commit or a revision.
func numberOf(key []byte) uint64 { return be.Uint64(key[prefixBytes:]) }

func ownerPrefix(owner catalog.TabletID) []byte { return be.AppendUint64(nil, uint64(owner)) }

func summaryKey() []byte { return append(ownerPrefix(node), kindSummary) }

func appendKey(dst []byte, owner catalog.TabletID, kind byte, number uint64) []byte {
	return be.AppendUint64(append(be.AppendUint64(dst, uint64(owner)), kind), number)
}

// appendMarksKey ends the key with the change's revision, so that no marks ever replace others.
func appendMarksKey(dst []byte, change *Change, marks Marks) []byte {
	dst = be.AppendUint32(appendKey(dst, change.Tablet, kindMarks, marks.Segment.Writer), marks.Segment.Seq)
	return be.AppendUint64(be.AppendUint64(dst, uint64(marks.Version)), uint64(change.Add.ID))
}

func marksOfKey(key []byte) Marks {
	rest := key[prefixBytes:]
	return Marks{Segment: blob.ID{Writer: be.Uint64(rest), Seq: be.Uint32(rest[8:])}, Version: Version(be.Uint64(rest[12:]))}
}

// revisionOf returns the revision that added an entry of a tablet. Both kinds of key end in it.
func revisionOf(key []byte) Revision { return Revision(be.Uint64(key[len(key)-8:])) }

// hash is an entry's share of a digest, which is the wrapping sum of such hashes.
func (e Entry) hash() uint64 { return xxh3.HashSeed(e.Value, xxh3.Hash(e.Key)) }

func digestOf(entries []Entry) (digest uint64) {
	for _, e := range entries {
		digest += e.hash()
	}
	return digest
}

func (e Entry) sizeBytes() int64 { return int64(len(e.Key) + len(e.Value)) }

func appendCounter(dst []byte, p catalog.Progress) []byte {
	dst = appendNumber(appendNumber(dst, 1, p.Moves), 2, p.Last)
	if p.Called {
		return appendNumber(dst, 3, uint8(1))
	}
	return dst
}

func decodeCounter(value []byte) (p catalog.Progress, err error) {
	f := fields{rest: value}
	for f.next() {
		switch f.tag {
		case 1:
			p.Moves = int64(f.number)
		case 2:
			p.Last = int64(f.number)
		case 3:
			p.Called = f.number != 0
		}
	}
	return p, f.err
}

// garbage says that a commit left one tablet with rowsets to forget or marks to fold, or dropped several tablets.
type garbage struct {
	commit  CommitNumber
	ordinal uint32
	tablet  catalog.TabletID
	// dropped counts the tablets from that one on, and is 0 if none was dropped.
	dropped uint64
}

func (g garbage) entry() Entry {
	return Entry{
		Key:   be.AppendUint32(appendKey(nil, node, kindGarbage, uint64(g.commit)), g.ordinal),
		Value: appendNumber(appendNumber(nil, 1, g.tablet), 2, g.dropped),
	}
}

func decodeGarbage(e Entry) (garbage, error) {
	g := garbage{commit: CommitNumber(numberOf(e.Key)), ordinal: be.Uint32(e.Key[prefixBytes+8:])}
	f := fields{rest: e.Value}
	for f.next() {
		switch f.tag {
		case 1:
			g.tablet = catalog.TabletID(f.number)
		case 2:
			g.dropped = f.number
		}
	}
	return g, f.err
}

// object is one database, schema, table or view, stored as JSON.
type object struct {
	Database  *catalog.Database  `json:",omitzero"`
	Schema    *catalog.Schema    `json:",omitzero"`
	Table     *catalog.Table     `json:",omitzero"`
	Partition *storedPartition   `json:",omitzero"`
	View      *catalog.View      `json:",omitzero"`
	Sequence  *catalog.Sequence  `json:",omitzero"`
	Role      *catalog.Role      `json:",omitzero"`
	Access    *catalog.Access    `json:",omitzero"`
	Job       *catalog.Job       `json:",omitzero"`
	Discarded *catalog.Discarded `json:",omitzero"`

	Resource *catalog.Resource      `json:",omitzero"`
	Policy   *catalog.StoragePolicy `json:",omitzero"`

	Subscription *catalog.Subscription `json:",omitzero"`
}

// addTo takes any object but a partition.
func (o object) addTo(into *catalog.Objects) error {
	switch {
	case o.Database != nil:
		into.Databases = append(into.Databases, o.Database)
	case o.Schema != nil:
		into.Schemas = append(into.Schemas, o.Schema)
	case o.Table != nil:
		into.Tables = append(into.Tables, o.Table)
	case o.Role != nil:
		into.Roles = append(into.Roles, o.Role)
	case o.Access != nil:
		into.Access = append(into.Access, o.Access)
	case o.View != nil:
		into.Views = append(into.Views, o.View)
	case o.Sequence != nil:
		into.Sequences = append(into.Sequences, o.Sequence)
	case o.Job != nil:
		into.Jobs = append(into.Jobs, o.Job)
	case o.Subscription != nil:
		into.Subscriptions = append(into.Subscriptions, o.Subscription)
	case o.Discarded != nil:
		into.Bin = append(into.Bin, o.Discarded)
	case o.Resource != nil:
		into.Resources = append(into.Resources, o.Resource)
	case o.Policy != nil:
		into.Policies = append(into.Policies, o.Policy)
	default:
		return errMalformed
	}
	return nil
}
