package backup

import (
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// Env is what a backup needs of its node.
type Env struct {
	Meta  *meta.Store
	Files *blob.Store
	Open  Opener
	// Abandon is told when files that were kept only for a backup can go.
	Abandon func()
}

// MemoryBytes is about what a Run takes, beside its lists of files and one tablet's metadata.
const MemoryBytes = 2*chunkBytes + blob.SumStepBytes

// Report is what a backup has done so far. Its files are segments.
type Report struct {
	Commit                   meta.CommitNumber
	FilesCopied, BytesCopied int64
	FilesReused, BytesReused int64
	MetadataBytes            int64
	// FilesReplaced are those of the copied that an earlier backup lists, but that were missing or damaged.
	FilesReplaced int64
	// Untidy is why earlier backups' files could not all be removed, if they could not. It does this one no harm.
	Untidy error
}

// Run is one backup. It works in steps, which wait for disks. One goroutine at a time may use it.
type Run struct {
	Report
	// Verifies, if set before the first step, has it reuse a file by its checksum and not only by its size.
	Verifies bool

	env *Env
	url string
	now func() time.Time
	// next is the step to come, or nil after the last.
	next func() error

	place Place
	// generation is 0 until the place is known to be this database's.
	generation uint64
	// kept are the backups that must stay whole: the earlier ones, until this one is durable.
	kept []*manifest
	// reusable has the name under which one of those lists a file. Only the checksum tells
	// a file from its namesake, which a restored copy of the database may have written.
	reusable map[meta.File]string

	image    *meta.Image
	imageSum xxh3.Hasher
	manifest manifest
	// segmentBytes is the size of all the segments, once the image is copied.
	segmentBytes int64
	// todo are the segments that the manifest lacks, of which in reads the first.
	todo   []meta.File
	in     *checkedReader
	out    *blob.Writer
	buffer []byte
}

// Start prepares a backup to the place at a URL. It does no I/O.
func (env *Env) Start(url string, now func() time.Time) *Run {
	r := &Run{env: env, url: url, now: now, reusable: map[meta.File]string{}}
	r.next = r.enter
	return r
}

// Step copies up to a chunk. After ErrBusy it may be tried again. Once it is done, or has any other error, the run is closed.
func (r *Run) Step() (done bool, err error) {
	if err = r.next(); err == ErrBusy {
		return false, err
	}
	if err != nil || r.next == nil {
		r.Close()
		return true, err
	}
	return false, nil
}

// enter takes the place, and clears away what interrupted backups have left.
func (r *Run) enter() error {
	place, err := r.env.Open(r.url)
	if err != nil {
		return err
	}
	r.place = place
	found, err := survey(place)
	if err != nil {
		return err
	}
	for _, earlier := range found.backups {
		if earlier.Database != r.env.Meta.Identity() {
			return r.refuse(earlier, "the backup of another data folder")
		}
	}
	for _, earlier := range slices.Backward(found.backups) {
		for _, f := range earlier.Segments {
			r.reusable[f.segment()] = f.Name
		}
	}
	r.generation, r.kept, r.next = found.newest+1, found.backups, r.takeImage
	return tidy(place, r.kept...)
}

// refuse keeps a backup whose rows this one would lack.
func (r *Run) refuse(earlier *manifest, what string) error {
	return sqlerr.New(sqlerr.ObjectNotInState, "%q holds %s", r.place.Path(""), what).
		WithDetail("That backup was taken at %s.", earlier.Time.Format(time.RFC3339)).
		WithHint("Choose another folder, or remove the files troupe-* from this one if that backup is not needed.")
}

// create gives way, as the place may be on the data folder's disk.
func (r *Run) create(ending string) (name string, err error) {
	name = nameFor(r.generation, ending)
	if r.out, err = blob.Create(r.place, name); err == nil {
		r.out.GiveWay()
	}
	return name, err
}

func (r *Run) takeImage() (err error) {
	r.image, r.next = r.env.Meta.Image(), r.copyImage
	r.Commit = r.image.Commit
	for _, earlier := range r.kept {
		// A restored or copied data folder has its original's identity.
		if earlier.Commit > r.Commit {
			return r.refuse(earlier, fmt.Sprintf("a backup of commit %d, and this data folder has come only to commit %d", earlier.Commit, r.Commit))
		}
	}
	r.manifest = manifest{Format: meta.Format, Database: r.env.Meta.Identity(), Commit: r.Commit, Time: r.now().UTC()}
	r.manifest.Metadata.Name, err = r.create(metadataEnding)
	return err
}

func (r *Run) copyImage() error {
	part, isLast, err := r.image.Next()
	if err != nil {
		return err
	}
	if r.buffer = append(r.buffer, part...); len(r.buffer) < chunkBytes && !isLast {
		return nil
	}
	r.imageSum.Write(r.buffer)
	r.MetadataBytes += int64(len(r.buffer))
	_, err = r.out.Write(r.buffer)
	if r.buffer = r.buffer[:0]; err != nil || !isLast {
		return err
	}
	r.manifest.Metadata.Bytes, r.manifest.Metadata.Checksum = r.MetadataBytes, r.imageSum.Sum64()
	r.todo, r.next = r.image.Files(), r.takeSegment
	for _, segment := range r.todo {
		r.segmentBytes += segment.Bytes
	}
	return r.out.Sync()
}

// takeSegment reuses a segment, or starts its check or its copy.
func (r *Run) takeSegment() error {
	if len(r.todo) == 0 {
		return r.conclude()
	}
	segment := r.todo[0]
	f := file{r.reusable[segment], segment.Bytes, segment.Checksum}
	if f.Name == "" {
		return r.beginCopy(f)
	}
	if r.Verifies {
		summer := blob.NewSummer(r.place, f.Name, f.Bytes)
		r.next = func() error { return r.verify(f, summer) }
		return r.next()
	}
	err := checkPresent(r.place, f)
	if err != nil && !sqlerr.Is(err, sqlerr.DataCorrupted) {
		return err
	}
	return r.reuseIf(err == nil, f)
}

// verify takes a file that cannot be read for a damaged one, as that is how a bad sector shows.
func (r *Run) verify(f file, summer *blob.Summer) error {
	done, err := summer.Step()
	if err == nil && !done {
		return nil
	}
	return r.reuseIf(err == nil && summer.Bytes == f.Bytes && summer.Sum() == f.Checksum, f)
}

// reuseIf lists an earlier backup's file, or else copies it under a new name.
func (r *Run) reuseIf(isSound bool, f file) error {
	if !isSound {
		r.FilesReplaced++
		return r.beginCopy(f)
	}
	r.FilesReused, r.BytesReused = r.FilesReused+1, r.BytesReused+f.Bytes
	r.list(f)
	return nil
}

func (r *Run) beginCopy(f file) (err error) {
	segment := r.todo[0]
	if f.Name, err = r.create("-" + segment.ID.String()); err != nil {
		return err
	}
	readAt := func(p []byte, offset int64) error { return r.env.Files.ReadStored(segment.ID, p, offset) }
	r.in, r.next = &checkedReader{file: f, path: r.env.Files.Path(segment.ID), readAt: readAt}, r.copySegment
	return r.copySegment()
}

func (r *Run) copySegment() error {
	size := int(min(r.in.leftBytes(), chunkBytes))
	chunk := slices.Grow(r.buffer, size)[:size]
	r.buffer = chunk[:0]
	if _, err := r.in.Read(chunk); err != nil {
		return err
	}
	r.BytesCopied += int64(size)
	if _, err := r.out.Write(chunk); err != nil || r.in.leftBytes() > 0 {
		return err
	}
	r.FilesCopied++
	r.list(r.in.file)
	return r.out.Sync()
}

// Progress returns how many bytes of segments are in the place, and of how many, which is 0 until it is known.
func (r *Run) Progress() (done, of int64) { return r.BytesCopied + r.BytesReused, r.segmentBytes }

func (r *Run) list(f file) {
	r.manifest.Segments, r.todo, r.next = append(r.manifest.Segments, f), r.todo[1:], r.takeSegment
}

// conclude makes the backup exist.
func (r *Run) conclude() error {
	text, err := r.manifest.encode()
	if err == nil {
		r.manifest.name, err = r.create(manifestEnding)
	}
	if err == nil {
		_, err = r.out.Write(text)
	}
	if err == nil {
		err = r.out.Sync()
	}
	if err == nil {
		r.out, r.kept, r.next = nil, []*manifest{&r.manifest}, nil
	}
	return err
}

// Close removes the earlier backups if this one is whole, and otherwise what this one has written. It may be called again.
func (r *Run) Close() {
	if r.image != nil && r.image.Close() {
		r.env.Abandon()
	}
	if r.out != nil {
		r.out.Discard()
	}
	if r.generation != 0 {
		r.Untidy = tidy(r.place, r.kept...)
	}
	if r.place.Closer != nil {
		_ = r.place.Close() // Nothing was written to the lock.
	}
	*r = Run{Report: r.Report}
}
