package parquet

import (
	"errors"
	"hash/crc32"
	"io"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/troupe-db/troupe/internal/memory"
)

const (
	// maxPageBytes is above the 100 MB at which DuckDB starts another page. Other writers do at about 1 MB.
	maxPageBytes = 256 << 20
	// usualPageBytes is the most that is allocated on the word of a page's header alone.
	usualPageBytes = 4 << 20
	// A header's length is not stored. It is long only if it has long statistics.
	usualHeaderBytes, maxHeaderBytes = 256, 16 << 20
)

// buffers are what the chunks of a source share.
type buffers struct {
	// stored has bytes as the file has them.
	stored []byte
	// account may be nil.
	account       *memory.Account
	reservedBytes int64
}

func (b *buffers) reserve(sizeBytes int64) error {
	if b.account == nil {
		return nil
	}
	err := b.account.Reserve(sizeBytes)
	if err == nil {
		b.reservedBytes += sizeBytes
	}
	return err
}

func (b *buffers) release() {
	if b.reservedBytes > 0 {
		b.account.Release(b.reservedBytes)
	}
	b.stored, b.reservedBytes = nil, 0
}

// resize returns a buffer of size unset bytes and the padding, to replace old.
func (b *buffers) resize(old []byte, size int64) ([]byte, error) {
	if size+paddingBytes <= int64(cap(old)) {
		return old[:size], nil
	}
	// Pages are about equal in size, so some slack spares most further allocations.
	room := size + size/8 + paddingBytes
	if err := b.reserve(room - int64(cap(old))); err != nil {
		return old, err
	}
	return make([]byte, size, room), nil
}

// pages reads the pages of a chunk, in order.
type pages struct {
	file   *File
	meta   chunkMeta
	offset int64
	*buffers
	plain []byte
}

func newPages(f *File, meta chunkMeta, shared *buffers) pages {
	p := pages{file: f, meta: meta, offset: meta.DataOffset, buffers: shared}
	if meta.DictionaryOffset > 0 && meta.DictionaryOffset < meta.DataOffset {
		p.offset = meta.DictionaryOffset
	}
	return p
}

// next returns a page's header and its bytes, decompressed. They are valid until the next call.
func (p *pages) next() (h spec.PageHeader, data []byte, err error) {
	if h, err = p.readHeader(); err != nil {
		return h, nil, err
	}
	storedBytes, plainBytes := int64(h.CompressedPageSize), int64(h.UncompressedPageSize)
	// The levels of a page of version 2 are never compressed.
	v2 := h.DataPageHeaderV2.V
	levelBytes := int64(v2.RepetitionLevelsByteLength) + int64(v2.DefinitionLevelsByteLength)
	switch {
	case min(v2.RepetitionLevelsByteLength, v2.DefinitionLevelsByteLength) < 0, min(storedBytes, plainBytes) < levelBytes,
		storedBytes > p.file.dataEnd-p.offset, plainBytes > max(usualPageBytes, p.meta.UncompressedBytes):
		return h, nil, damaged("the page at byte %d declares an impossible size", p.offset)
	case max(storedBytes, plainBytes) > maxPageBytes:
		return h, nil, tooLarge("page", max(storedBytes, plainBytes), maxPageBytes)
	}
	stored, err := p.read(storedBytes)
	if err != nil {
		return h, nil, err
	}
	if h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(stored) {
		return h, nil, damaged("the page at byte %d fails its checksum", p.offset)
	}
	p.offset += storedBytes
	codec := p.meta.Codec
	if v2.IsCompressed.Valid && !v2.IsCompressed.V {
		codec = spec.Uncompressed
	}
	if p.plain, err = p.resize(p.plain, plainBytes); err != nil {
		return h, nil, err
	}
	copy(p.plain, stored[:levelBytes])
	return h, p.plain, decompress(codec, p.plain[levelBytes:], stored[levelBytes:])
}

func (p *pages) readHeader() (h spec.PageHeader, err error) {
	if p.offset < int64(len(magic)) || p.offset >= p.file.dataEnd {
		return h, damaged("a page is said to be at byte %d", p.offset)
	}
	most := min(maxHeaderBytes, p.file.dataEnd-p.offset)
	for size := min(usualHeaderBytes, most); ; size = min(16*size, most) {
		stored, err := p.read(size)
		if err != nil {
			return h, err
		}
		length, err := decodeThrift(stored, &h)
		if err == nil {
			p.offset += int64(length)
			return h, nil
		}
		if size == most || !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return h, damaged("the page header at byte %d cannot be read: %v", p.offset, err)
		}
	}
}

func (p *pages) read(size int64) (_ []byte, err error) {
	if p.stored, err = p.resize(p.stored, size); err != nil {
		return nil, err
	}
	return p.stored, p.file.readAt(p.stored, p.offset)
}
