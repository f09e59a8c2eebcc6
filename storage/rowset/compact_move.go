package rowset

import (
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
)

// Placement says which of a rowset's files a storage policy has moved.
type Placement struct {
	// Resource has the first of them, and is nil if all are local.
	Resource *catalog.Resource
	// RemoteBytes are in any resource. FilesThere are in that one.
	RemoteBytes int64
	FilesThere  int
}

// IsAllIn reports whether all the rowset's files are in a resource or, for nil, on the disk.
func (s RowsetSummary) IsAllIn(resource *catalog.Resource) bool {
	if s.Resource == nil || resource == nil {
		return s.Resource == resource || s.Files == 0
	}
	return s.Resource.ID == resource.ID && s.FilesThere == s.Files
}

func (s *Store) placementOf(files []meta.Segment) (p Placement) {
	for i := range files {
		resource := s.Tiers.Where(files[i].ID)
		if resource == nil {
			continue
		}
		if p.RemoteBytes += files[i].Bytes; p.Resource == nil {
			p.Resource = resource
		}
		if resource.ID == p.Resource.ID {
			p.FilesThere++
		}
	}
	return p
}

// agesOf returns how long ago the first and the last rows of some rowsets were written.
func agesOf(inputs []*entry, now time.Time) (first, last int64) {
	isSet := false
	for _, e := range inputs {
		if len(e.Segments) == 0 || e.Segments[0].Rows == 0 {
			continue
		}
		since := now.Unix() - e.Created
		if !isSet {
			first, last, isSet = since+e.FirstAge, since+e.LastAge, true
		}
		first, last = max(first, since+e.FirstAge), min(last, since+e.LastAge)
	}
	return max(first, 0), max(last, 0)
}

// onlyMove has the merge keep every file as it is, and take one to a resource in each Sync.
func (m *Merge) onlyMove(to *catalog.Resource) {
	for _, p := range m.pieces {
		m.unmoved, m.totalRows = append(m.unmoved, p.file), m.totalRows+int64(p.file.Rows)
	}
	m.inspected, m.destination = len(m.pieces), to
}

func (m *Merge) moveNext() error {
	file := m.unmoved[0]
	// A handle would keep the room of the copy that has gone.
	defer m.store.files.Reopen(file.ID)
	if err := m.store.Tiers.Move(meta.File{ID: file.ID, Bytes: file.Bytes, Checksum: file.Checksum}, m.destination); err != nil {
		return err
	}
	m.unmoved, m.outputs = m.unmoved[1:], append(m.outputs, file)
	m.doneRows += int64(file.Rows)
	m.finished.Rows, m.finished.Bytes = m.doneRows, m.finished.Bytes+file.Bytes
	return nil
}
