package segment

import (
	"math"

	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/index"
)

// Keys replaces out by the keys of the rows from `from` to the end of that row's
// page of the key index. Past the last row there are none. The table must merge on write.
func (r Reader) Keys(from uint32, out *keys.Block) error { return r.SomeKeys(from, math.MaxInt, out) }

// SomeKeys is Keys, but gives at most so many.
func (r Reader) SomeKeys(from uint32, most int, out *keys.Block) error {
	out.Reset()
	s, err := r.open()
	if err != nil || int(from) >= s.rows {
		return err
	}
	keyPages, err := loadPart(s, keyIndex, index.ParseKeyIndex)
	if err != nil {
		return err
	}
	ref := keyPages.PageOf(int(from))
	page, err := r.keyPage(ref)
	if err == nil {
		page.AppendKeys(out, int(from)-ref.From, most)
	}
	return err
}

func (r Reader) keyPage(ref *index.KeyPageRef) (*index.KeyPage, error) {
	r.store.keyPagesRead.Add(1)
	return load(r, ref.Keys, func(data []byte) (*index.KeyPage, error) { return index.ParseKeyPage(data, ref.To-ref.From) })
}

// Probe calls found, in order, for each of the wanted keys that the segment holds. These are
// indexes into b, in ascending order of key. The table must merge on write.
func (r Reader) Probe(b *keys.Block, wanted []int32, found func(key int32, row uint32)) error {
	s, err := r.open()
	if err != nil || s.rows == 0 {
		return err
	}
	keyPages, err := loadPart(s, keyIndex, index.ParseKeyIndex)
	if err != nil {
		return err
	}
	p := prober{reader: r, keys: b}
	for wanted = keyPages.Trim(b, wanted); len(wanted) > 0; {
		ref, count := keyPages.Locate(b, wanted)
		if err := p.probePage(ref, wanted[:count], found); err != nil {
			return err
		}
		wanted = wanted[count:]
	}
	return nil
}

type prober struct {
	reader      Reader
	keys        *keys.Block
	bloom       index.Bloom
	bloomAt     index.Extent
	tried, hits int
}

// needsBloom reports whether the filter would save more than it costs. It does not if most keys
// are found, nor if they so outnumber the page's that most take just one comparison.
func (p *prober) needsBloom(ref *index.KeyPageRef, count int) bool {
	const trialKeys, crowding = 16, 8
	mostlyFound := p.tried >= trialKeys && 3*p.hits > 2*p.tried
	return !mostlyFound && count < crowding*(ref.To-ref.From)
}

func (p *prober) probePage(ref *index.KeyPageRef, wanted []int32, found func(key int32, row uint32)) (err error) {
	filtered := p.needsBloom(ref, len(wanted))
	if filtered && (p.bloom == nil || p.bloomAt != ref.Bloom) {
		if p.bloom, err = load(p.reader, ref.Bloom, index.ParseBloom); err != nil {
			return err
		}
		p.bloomAt = ref.Bloom
	}
	var page *index.KeyPage
	var cursor index.KeyCursor
	for _, i := range wanted {
		key := p.keys.At(int(i))
		if filtered && !p.bloom.MayHold(keys.Hash(key)) {
			continue
		}
		if page == nil {
			if page, err = p.reader.keyPage(ref); err != nil {
				return err
			}
			cursor = page.Start()
		}
		if position, ok := cursor.Seek(key); ok {
			p.hits++
			found(i, uint32(ref.From+position))
		}
	}
	p.tried += len(wanted)
	return nil
}
