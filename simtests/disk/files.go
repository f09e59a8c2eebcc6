package disk

import (
	"bytes"
	"io/fs"
	"maps"
	"math"
	"slices"
	"syscall"

	"github.com/troupe-db/troupe/storage/blob"
)

// files implements blob.FS.
type files struct {
	disk   *Disk
	folder string
	// names is the folder as it is, and durable as it was at its last sync.
	names, durable map[string]*inode
	// writing counts the files that are open for that.
	writing int
	reading []*handle
	// flips each undo the flip of a bit.
	flips []func()
}

func newFiles(d *Disk, folder string) files {
	return files{disk: d, folder: folder, names: map[string]*inode{}, durable: map[string]*inode{}}
}

type inode struct {
	data        []byte
	syncedBytes int
}

// handle is an open file, for reading or for writing.
type handle struct {
	*inode
	files          *files
	name           string
	writes, closed bool
}

func (f *files) Create(name string) (blob.WriteFile, error) {
	if f.names[name] != nil {
		return nil, fs.ErrExist
	}
	if _, fault := f.disk.call(Create); fault != nil {
		return nil, fault
	}
	f.names[name] = new(inode)
	f.writing++
	return &handle{inode: f.names[name], files: f, name: name, writes: true}, nil
}

func (f *files) Open(name string) (blob.ReadFile, error) {
	if _, fault := f.disk.call(Read); fault != nil {
		return nil, fault
	}
	if f.names[name] == nil {
		return nil, fs.ErrNotExist
	}
	h := &handle{inode: f.names[name], files: f, name: name}
	f.reading = append(f.reading, h)
	return h, nil
}

func (f *files) Remove(name string) error {
	if f.names[name] == nil {
		return fs.ErrNotExist
	}
	return f.disk.try(Remove, func() { delete(f.names, name) })
}

func (f *files) Rename(from, to string) error {
	if f.names[from] == nil {
		return fs.ErrNotExist
	}
	return f.disk.try(Create, func() {
		f.names[to] = f.names[from]
		delete(f.names, from)
	})
}

func (f *files) List() ([]string, error) {
	if _, fault := f.disk.call(List); fault != nil {
		return nil, fault
	}
	return f.list(), nil
}

func (f *files) list() []string { return slices.Sorted(maps.Keys(f.names)) }

func (f *files) SyncDir() error {
	return f.disk.try(SyncDir, func() { f.durable = maps.Clone(f.names) })
}

func (f *files) FreeBytes() (int64, error) {
	// Half of the time the disk fills up only between this question and the write.
	if f.disk.Fullness >= NoFiles && f.disk.coin() {
		return 0, nil
	}
	return math.MaxInt64, nil
}

func (f *files) Path(name string) string { return f.folder + "/" + name }

func (h *handle) Write(p []byte) (int, error) {
	if h.closed {
		return 0, fs.ErrClosed
	}
	d := h.files.disk
	partly, fault := d.call(Write)
	if fault == nil && d.Fullness >= NoFiles {
		partly, fault = true, syscall.ENOSPC
	}
	if partly {
		p = p[:d.chance.IntN(len(p)+1)]
	} else if fault != nil {
		p = nil
	}
	h.data = append(h.data, p...)
	return len(p), fault
}

func (h *handle) Sync() error {
	if h.closed {
		return fs.ErrClosed
	}
	return h.files.disk.try(Sync, func() { h.syncedBytes = len(h.data) })
}

func (h *handle) ReadAt(p []byte, offset int64) (int, error) {
	if h.closed {
		return 0, fs.ErrClosed
	}
	if _, fault := h.files.disk.call(Read); fault != nil {
		return 0, fault
	}
	if h.syncedBytes == 0 && h.files == &h.files.disk.files {
		h.files.disk.ScratchRead(h.name)
	}
	return bytes.NewReader(h.data).ReadAt(p, offset)
}

func (h *handle) Close() error {
	if h.closed {
		return fs.ErrClosed
	}
	if h.closed = true; h.writes {
		h.files.writing--
	}
	return nil
}

func (f *files) losePower() {
	d, either := f.disk, maps.Clone(f.durable)
	maps.Copy(either, f.names)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		file := either[name]
		if f.names[name] != f.durable[name] && d.coin() {
			delete(either, name)
		} else if unsynced := len(file.data) - file.syncedBytes; unsynced > 0 {
			// The file's length may be durable where its bytes are not.
			file.data = file.data[:file.syncedBytes+d.chance.IntN(unsynced+1)]
			clear(file.data[file.syncedBytes+d.chance.IntN(len(file.data)-file.syncedBytes+1):])
			file.syncedBytes = len(file.data)
			d.Note("torn file")
		}
	}
	f.names, f.durable = either, maps.Clone(either)
}

// Files returns the names of the files, in order.
func (d *Disk) Files() []string { return d.files.list() }

// ClearFiles removes them all, as a start does where they are only temporary.
func (d *Disk) ClearFiles() { d.files = newFiles(d, d.files.folder) }

// OpenForWriting counts the files that were created and not closed.
func (d *Disk) OpenForWriting() int { return d.files.writing + d.place.writing + d.cache.writing }

// OpenAndRemoved counts the files that are open for reading and have lost their name.
func (d *Disk) OpenAndRemoved() (count int) {
	named := slices.Collect(maps.Values(d.files.names))
	for _, h := range d.files.reading {
		if !h.closed && !slices.Contains(named, h.inode) {
			count++
		}
	}
	return count
}

// FlipBit damages a copy in the cache for good, or else a synced file, if there is one, until Heal.
func (d *Disk) FlipBit() {
	if cached := d.cache.list(); len(cached) > 0 {
		if file := d.cache.names[cached[d.chance.IntN(len(cached))]]; len(file.data) > 0 {
			file.data[d.chance.IntN(len(file.data))] ^= 1 << d.chance.IntN(8)
			d.Note("flipped bit in a file")
		}
		return
	}
	names := slices.DeleteFunc(d.Files(), func(name string) bool { return d.files.names[name].syncedBytes == 0 })
	if len(names) == 0 {
		return
	}
	name := names[d.chance.IntN(len(names))]
	file := d.files.names[name]
	bit := d.chance.IntN(8 * file.syncedBytes)
	flip := func() { file.data[bit/8] ^= 1 << (bit % 8) }
	flip()
	d.files.flips = append(d.files.flips, flip)
	d.Note("flipped bit in a file")
}
