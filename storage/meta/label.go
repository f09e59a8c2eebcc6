package meta

import (
	"bytes"

	"github.com/troupe-db/troupe/internal/catalog"
)

// Label says that a load of a name has committed or precommitted. It never changes once built.
type Label struct {
	// Txn is the transaction that loaded the rows.
	Txn             TxnID
	Database, Table catalog.ID
	Name            string
	// Expires is when it may be forgotten, in seconds since 1970.
	Expires int64
	// Commit is the one that stored it.
	Commit CommitNumber
	// Precommit is nil once the rows are the table's.
	Precommit *Precommit
}

// Precommit is rows that are durable, and wait for a commit or an abort.
type Precommit struct {
	// SchemaVersion is the table's when a partial update was written, which also omits any later column.
	SchemaVersion uint32
	// Omitted are the columns that a partial update leaves out.
	Omitted []catalog.ColumnID
	// Flexible says that each row tells which of those it lacks.
	Flexible bool
	// Through is the newest plane that the table had. The load has written every index up to that one.
	Through catalog.Plane
	// Writes ascend by tablet.
	Writes []PendingWrite
}

// PendingWrite is a Precommit's rows for one tablet.
type PendingWrite struct {
	Tablet   catalog.TabletID
	Segments []Segment
}

// The fields of a label's value. Its transaction is in the key.
const (
	labelDatabase = iota + 1
	labelTable
	labelName
	labelExpires
	labelCommit
	labelPrecommitted
	labelOmitted
	labelTablet
	labelSegment // of the tablet before it
	labelFlexible
	labelSchemaVersion
	labelThrough
)

func (l *Label) entry() Entry {
	v := appendNumber(appendNumber(nil, labelDatabase, l.Database), labelTable, l.Table)
	v = appendBytes(v, labelName, []byte(l.Name))
	v = appendNumber(appendNumber(v, labelExpires, l.Expires), labelCommit, l.Commit)
	if p := l.Precommit; p != nil {
		v = appendNumber(v, labelPrecommitted, uint8(1))
		for _, id := range p.Omitted {
			v = appendNumber(v, labelOmitted, id)
		}
		if p.SchemaVersion != 0 {
			v = appendNumber(v, labelSchemaVersion, p.SchemaVersion)
		}
		if p.Flexible {
			v = appendNumber(v, labelFlexible, uint8(1))
		}
		v = appendNumber(v, labelThrough, p.Through)
		for _, write := range p.Writes {
			v = appendNumber(v, labelTablet, write.Tablet)
			for i := range write.Segments {
				v = appendBytes(v, labelSegment, appendSegment(nil, &write.Segments[i]))
			}
		}
	}
	return Entry{appendKey(nil, node, kindLabel, uint64(l.Txn)), v}
}

func labelOfEntry(e Entry) (*Label, error) {
	l, f := &Label{Txn: TxnID(numberOf(e.Key))}, fields{rest: e.Value}
	var p Precommit
	for f.next() {
		switch f.tag {
		case labelDatabase:
			l.Database = catalog.ID(f.number)
		case labelTable:
			l.Table = catalog.ID(f.number)
		case labelName:
			l.Name = string(f.bytes)
		case labelExpires:
			l.Expires = int64(f.number)
		case labelCommit:
			l.Commit = CommitNumber(f.number)
		case labelPrecommitted:
			l.Precommit = &p
		case labelOmitted:
			p.Omitted = append(p.Omitted, catalog.ColumnID(f.number))
		case labelSchemaVersion:
			p.SchemaVersion = uint32(f.number)
		case labelFlexible:
			p.Flexible = true
		case labelThrough:
			p.Through = catalog.Plane(f.number)
		case labelTablet:
			p.Writes = append(p.Writes, PendingWrite{Tablet: catalog.TabletID(f.number)})
		case labelSegment:
			if len(p.Writes) == 0 {
				return nil, errMalformed
			}
			var s Segment
			last := &p.Writes[len(p.Writes)-1]
			s, f.err = decodeSegment(bytes.Clone(f.bytes))
			last.Segments = append(last.Segments, s)
		}
	}
	return l, f.err
}

func (l *Label) files() (files []Segment) {
	if l.Precommit == nil {
		return nil
	}
	for _, write := range l.Precommit.Writes {
		for _, segment := range write.Segments {
			if segment.Inline == nil {
				files = append(files, segment)
			}
		}
	}
	return files
}
