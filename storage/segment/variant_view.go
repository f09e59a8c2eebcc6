package segment

import (
	"slices"

	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
	"github.com/troupe-db/troupe/storage/variant"
)

// pathView is the ordinal index of a path column, which is stored nowhere. With it a scan skips and matches pages as in any other column.
type pathView struct {
	index.Ordinal
	methods []variant.Method
}

func (v *pathView) SizeBytes() int64 { return v.Ordinal.SizeBytes() + int64(cap(v.methods)) }

// derive returns what a reading makes of a block, from the cache if it is there. Its key is an offset that no file reaches.
func derive[T sized](r Reader, block index.Extent, reading *variant.Reading, compute func() (T, error)) (T, error) {
	key := cacheKey{file: r.id, offset: reading.Form()<<(63-variant.FormBits) | block.Offset}
	if value, ok := r.store.cache.get(key).(T); ok {
		return value, nil
	}
	value, err := compute()
	if err == nil && !r.uncached {
		r.store.cache.add(key, value)
	}
	return value, err
}

func (p *pathReader) openView(path *storedPath) (*pathView, error) {
	s := p.segment
	if path.hasPages() {
		return derive(s.Reader, path.pages, &p.reading, func() (*pathView, error) {
			pages, err := s.pagesOf(path)
			if err != nil {
				return nil, err
			}
			return p.viewOf(pages), nil
		})
	}
	assembled := func() (*pathView, error) {
		v := new(pathView)
		p.addAssembled(v, 0, s.rows)
		return v, nil
	}
	at, found, err := s.find(p.column.ID, ordinalIndex)
	if err != nil {
		return nil, err
	} else if !found {
		return assembled()
	}
	return derive(s.Reader, at, &p.reading, assembled)
}

func (p *pathReader) viewOf(stored *pathPages) *pathView {
	v := new(pathView)
	for i, page := range stored.Pages {
		var method variant.Method
		if method, page.Zone = p.reading.Plan(stored.contents[i].kind, stored.contents[i].strays, page.Zone); method == variant.Assembled {
			p.addAssembled(v, page.From, page.To)
		} else {
			p.addPage(v, page, method)
		}
	}
	return v
}

// addAssembled adds some rows, cut where the pages of the rest are, which bound the size of their documents.
func (p *pathReader) addAssembled(v *pathView, from, to int) {
	for at := p.rest.ordinal.Find(from); from < to; at++ {
		rest := &p.rest.ordinal.Pages[at]
		page := index.Page{From: from, To: min(to, rest.To), Zone: rest.Zone}
		if page.Zone.HasValue {
			page.Zone = p.reading.AnyZone()
		}
		p.addPage(v, page, variant.Assembled)
		from = page.To
	}
}

func (p *pathReader) addPage(v *pathView, page index.Page, method variant.Method) {
	v.Pages, v.methods = append(v.Pages, page), append(v.methods, method)
	v.Zone.Widen(p.column.Type, &page.Zone)
}

// convert returns a page of the path column. Once cached, a filter on it costs what one on a stored column does.
func (p *pathReader) convert(ref *index.Page) (*encoding.Page, error) {
	return derive(p.segment.Reader, ref.Extent, &p.reading, func() (*encoding.Page, error) {
		p.computed++
		values := vector.New(p.column.Type)
		for from := ref.From; from < ref.To; from += vector.BatchRows {
			if err := p.read(values, from, everyRow[:min(vector.BatchRows, ref.To-from)], false); err != nil {
				return nil, err
			}
		}
		borrowed := scratches.Get().(*scratch)
		defer scratches.Put(borrowed)
		borrowed.page, _ = borrowed.encoder.Encode(borrowed.page[:0], values)
		data := slices.Grow([]byte(nil), len(borrowed.page)+encoding.Padding)
		return encoding.Parse(append(data, borrowed.page...), values.Type, values.Len())
	})
}
