package parquet

import (
	"math/bits"
	"slices"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// batchBytes is about the most that one column of a batch takes, unless a single value is larger.
	batchBytes = 4 << 20
	// maxDictionaryValues keeps a decoded dictionary within the size of a page.
	maxDictionaryValues = maxPageBytes / 16
)

// chunkReader decodes a chunk's entries: its values, and the places where a NULL or an empty list stands for one.
type chunkReader struct {
	leaf
	pages pages
	// isFlat is set if the chunk is a column by itself, whose levels matter only where there are NULLs.
	isFlat bool
	// unread counts the entries of the pages to come, and inPage those that are left of this one.
	unread int64
	inPage int

	dictionary      *vector.Vector
	longestEntry    int
	repetitionsIn   smallInts
	definitionsIn   smallInts
	codesIn         *hybrid // nil if the page has valuesIn
	valuesIn        values
	entriesPerBatch int
	codes           []int32

	// These are the entries that were read last. The levels are empty where they can only be 0.
	repetitions, definitions []int32
	// values has only those that are not NULL.
	values vector.Vector
}

// read decodes at most limit entries of one page, and returns how many. It returns 0 at the end.
func (c *chunkReader) read(limit int) (n int, err error) {
	for c.inPage == 0 {
		if c.unread == 0 {
			return 0, nil
		}
		if err := c.nextPage(); err != nil {
			return 0, err
		}
	}
	n = min(limit, c.inPage, c.entriesPerBatch)
	c.inPage -= n
	if _, err = readLevels(c.repetitionsIn, &c.repetitions, n, c.maxRepetition); err != nil {
		return 0, err
	}
	present := n
	if h, isHybrid := c.definitionsIn.(*hybrid); !c.isFlat || !isHybrid || !h.skipRun(c.maxDefinition, n) {
		if present, err = readLevels(c.definitionsIn, &c.definitions, n, c.maxDefinition); err != nil {
			return 0, err
		}
	}
	c.values.Reset()
	switch c.values.Type = c.typ; {
	case present == 0:
		return n, nil
	case c.codesIn != nil:
		return n, c.lookUp(present)
	default:
		return n, c.decode(&c.values, c.valuesIn, present)
	}
}

// readLevels reads n levels, and returns how many of them are the greatest.
func readLevels(in smallInts, levels *[]int32, n int, greatest int32) (count int, err error) {
	if greatest == 0 {
		return n, nil
	}
	*levels = resized(*levels, n)
	if err := in.read(*levels); err != nil {
		return 0, err
	}
	for _, level := range *levels {
		if level > greatest {
			return 0, damaged("a value is nested deeper than its column")
		}
		if level == greatest {
			count++
		}
	}
	return count, nil
}

func (c *chunkReader) decode(v *vector.Vector, in values, n int) error {
	if err := in.read(v, n); err != nil || c.convert == nil {
		return err
	}
	return c.convert(v)
}

func (c *chunkReader) lookUp(n int) error {
	c.codes = resized(c.codes, n)
	if err := c.codesIn.read(c.codes); err != nil {
		return err
	}
	var greatest uint32
	for _, code := range c.codes {
		greatest = max(greatest, uint32(code))
	}
	if c.dictionary == nil || int(greatest) >= c.dictionary.Len() {
		return damaged("a page refers to a value that its dictionary lacks")
	}
	if c.typ.Class() != types.Textual {
		c.values.AppendRows(c.dictionary, c.codes)
		return nil
	}
	c.values.Dict, c.values.Ints = c.dictionary, resized(c.values.Ints, n)
	for i, code := range c.codes {
		c.values.Ints[i] = int64(code)
	}
	return nil
}

func (c *chunkReader) nextPage() error {
	h, data, err := c.pages.next()
	switch {
	case err != nil:
		return err
	case h.Type == spec.DictionaryPage && h.DictionaryPageHeader.Valid && c.dictionary == nil:
		return c.readDictionary(data, int(h.DictionaryPageHeader.V.NumValues))
	case h.Type == spec.DataPage && h.DataPageHeader.Valid:
		v1 := h.DataPageHeader.V
		if err := c.countPage(v1.NumValues); err != nil {
			return err
		}
		if c.repetitionsIn, data, err = c.cutLevels(data, v1.RepetitionLevelEncoding, c.maxRepetition); err != nil {
			return err
		}
		if c.definitionsIn, data, err = c.cutLevels(data, v1.DefinitionLevelEncoding, c.maxDefinition); err != nil {
			return err
		}
		return c.startValues(data, v1.Encoding)
	case h.Type == spec.DataPageV2 && h.DataPageHeaderV2.Valid:
		v2 := h.DataPageHeaderV2.V
		if err := c.countPage(v2.NumValues); err != nil {
			return err
		}
		middle, end := v2.RepetitionLevelsByteLength, v2.RepetitionLevelsByteLength+v2.DefinitionLevelsByteLength
		c.repetitionsIn = &hybrid{data: data[:middle], width: levelWidth(c.maxRepetition)}
		c.definitionsIn = &hybrid{data: data[middle:end], width: levelWidth(c.maxDefinition)}
		return c.startValues(data[end:], v2.Encoding)
	case h.Type == spec.IndexPage:
		return nil
	default:
		return damaged("a page of the type %s is out of place", h.Type)
	}
}

func (c *chunkReader) countPage(entries int32) error {
	if entries < 0 || int64(entries) > c.unread {
		return damaged("a page has more values than its column")
	}
	c.inPage, c.unread = int(entries), c.unread-int64(entries)
	return nil
}

func levelWidth(greatest int32) int { return bits.Len32(uint32(greatest)) }

// cutLevels takes levels off a page of version 1.
func (c *chunkReader) cutLevels(data []byte, encoding spec.Encoding, greatest int32) (_ smallInts, rest []byte, err error) {
	switch width := levelWidth(greatest); {
	case greatest == 0:
		return nil, data, nil
	case encoding == spec.RLE:
		data, rest, err = cutPrefixed(data)
		return &hybrid{data: data, width: width}, rest, err
	case encoding == spec.BitPacked:
		end := min(len(data), (c.inPage*width+7)/8)
		return &bitPacked{data: data[:end], width: width}, data[end:], nil
	default:
		return nil, nil, damaged("a page's levels have the encoding %s", encoding)
	}
}

func (c *chunkReader) startValues(data []byte, encoding spec.Encoding) (err error) {
	valueBytes := c.longestEntry
	switch c.codesIn = nil; {
	case len(data) == 0:
		// A page of NULLs may lack even its encoding's header.
		c.codesIn = &hybrid{}
	//lint:ignore SA1019 Older writers still use it.
	case encoding != spec.RLEDictionary && encoding != spec.PlainDictionary:
		c.valuesIn, valueBytes, err = newValues(&c.leaf, encoding, data, c.inPage)
	case data[0] > 32:
		return damaged("a dictionary's codes have %d bits", data[0])
	default:
		c.codesIn = &hybrid{data: data[1:], width: int(data[0])}
	}
	c.entriesPerBatch = max(batchBytes/max(valueBytes, 1), 1)
	return err
}

func (c *chunkReader) readDictionary(data []byte, count int) error {
	if count < 0 || count > min(8*len(data), maxDictionaryValues) {
		return damaged("a dictionary of %d bytes is said to have %d values", len(data), count)
	}
	in, _, err := newValues(&c.leaf, spec.Plain, data, count)
	if err != nil {
		return err
	}
	if err := c.pages.reserve(int64(len(data) + 8*count)); err != nil {
		return err
	}
	c.dictionary = vector.New(c.typ)
	if c.typ.Class() == types.Textual {
		c.dictionary.Bytes = slices.Grow(c.dictionary.Bytes, len(data))
	}
	err = c.decode(c.dictionary, in, count)
	for i := 1; err == nil && i < len(c.dictionary.Offsets); i++ {
		c.longestEntry = max(c.longestEntry, len(c.dictionary.Text(i-1)))
	}
	return err
}

// next makes a chunk whose column is not nested a columnReader.
func (c *chunkReader) next(limit int) (*vector.Vector, error) {
	n, err := c.read(limit)
	v := &c.values
	if err != nil || v.Len() == n {
		return v, err
	}
	v.Nulls = resized(v.Nulls, n)
	for row, level := range c.definitions {
		v.Nulls[row] = level == 0
	}
	switch {
	case v.Type.Class() == types.Floating:
		v.Floats = spread(v.Floats, v.Nulls)
	case v.Type.Class() == types.Textual && v.Dict == nil:
		v.Offsets = spreadOffsets(v.Offsets, v.Nulls)
	case v.IsWide():
		v.Ints, v.High = spread(v.Ints, v.Nulls), spread(v.High, v.Nulls)
	default:
		v.Ints = spread(v.Ints, v.Nulls)
	}
	return v, nil
}

// spread moves values to the rows that are not NULL.
func spread[T int64 | float64](values []T, nulls []bool) []T {
	next := len(values)
	values = slices.Grow(values, len(nulls)-next)[:len(nulls)]
	for row, isNull := range slices.Backward(nulls) {
		if isNull {
			values[row] = 0
		} else {
			next--
			values[row] = values[next]
		}
	}
	return values
}

func spreadOffsets(offsets []uint32, nulls []bool) []uint32 {
	if len(offsets) == 0 {
		offsets = append(offsets, 0)
	}
	next := len(offsets) - 1
	offsets = slices.Grow(offsets, len(nulls)-next)[:len(nulls)+1]
	for row, isNull := range slices.Backward(nulls) {
		if offsets[row+1] = offsets[next]; !isNull {
			next--
		}
	}
	return offsets
}
