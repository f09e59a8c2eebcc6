package tier

import (
	"errors"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/internal/disk"
	"github.com/troupe-db/troupe/storage/meta"
)

// ErrBusy says that an earlier move of the file has not ended, or that the file is being removed.
var ErrBusy = errors.New("the file is being moved already")

// Move puts a file in a resource or, if that is nil, on the disk. It waits for both. The file can be read
// throughout, and is whole in one place whatever fails. What is open of it goes on reading the place that it had.
func (s *Store) Move(file meta.File, to *catalog.Resource) error {
	name := file.ID.String()
	if !s.claim(name) {
		return ErrBusy
	}
	defer s.release(name)
	if o := s.objectOf(name); o != nil {
		if err := s.reach(o.place); err != nil || to != nil && o.place.resource.ID == to.ID {
			return err
		}
		if err := s.bringBack(file, o); err != nil {
			return err
		}
	}
	if to == nil {
		return nil
	}
	return s.send(file, to)
}

func (s *Store) send(file meta.File, to *catalog.Resource) error {
	p, err := s.placeIn(to)
	if err == nil {
		err = s.reach(p)
	}
	if err == nil {
		// Asking first keeps stubs from piling up while S3 is down.
		_, err = p.objects.List(s.env.Context, file.ID.String())
		err = disk.Fault(err, "list", p.objects.Path(""))
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.lastSerial = max(s.lastSerial+1, uint64(s.env.Now().UnixMicro()))
	o := &object{file: file.ID.String(), place: p, serial: s.lastSerial}
	s.mu.Unlock()

	err = s.upload(file, o)
	s.mu.Lock()
	if err != nil {
		s.doubt(o)
	} else {
		s.setCold(o.file, o)
	}
	s.mu.Unlock()
	if err == nil && s.removeLocal(o.file) != nil {
		s.leaveUnclear(o)
	}
	return err
}

// upload reads the object back, since the only other copy is about to go.
func (s *Store) upload(file meta.File, o *object) error {
	path := s.FS.Path(o.file)
	local, err := s.FS.Open(o.file)
	if err != nil {
		return blob.OpenFault(err, path)
	}
	defer local.Close()
	var sum xxh3.Hasher
	if _, err := io.Copy(&sum, io.NewSectionReader(local, 0, file.Bytes)); err != nil {
		return disk.Fault(err, "read file", path)
	} else if sum.Sum64() != file.Checksum {
		return wrongChecksum(path)
	}
	if err := s.note(o.stub(), nil); err != nil {
		return err
	}
	if err := o.place.objects.Put(s.env.Context, o.name(), local, file.Bytes); err != nil {
		return disk.Fault(err, "write to file", o.place.objects.Path(o.name()))
	}
	if err = s.download(file, o, io.Discard); sqlerr.Is(err, sqlerr.DataCorrupted) {
		// Nothing is damaged that another try would not mend.
		return sqlerr.New(sqlerr.IOError, "file %q does not read back as it was written", o.place.objects.Path(o.name()))
	}
	return err
}

func (s *Store) download(file meta.File, o *object, to io.Writer) error {
	var sum xxh3.Hasher
	path := o.place.objects.Path(o.name())
	sizeBytes, err := o.place.objects.Get(s.env.Context, o.name(), 0, file.Bytes, io.MultiWriter(&sum, to))
	if err != nil {
		return blob.OpenFault(err, path)
	} else if sizeBytes != file.Bytes || sum.Sum64() != file.Checksum {
		return wrongChecksum(path)
	}
	return nil
}

func wrongChecksum(path string) error {
	return sqlerr.Damaged(path, 0, "the file as a whole fails its checksum")
}

// bringBack takes effect as its marker goes. Tidy makes that durable before it removes the object.
func (s *Store) bringBack(file meta.File, o *object) error {
	if err := s.clear(o); err != nil {
		return err
	}
	err := s.note(o.marker(), nil)
	if err == nil {
		err = s.writeLocal(file, o)
	}
	if err == nil {
		err = s.removeLocal(o.marker())
	}
	if err != nil {
		s.leaveUnclear(o)
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setCold(o.file, nil)
	return nil
}

func (s *Store) writeLocal(file meta.File, o *object) error {
	out, err := blob.Create(s.FS, o.file)
	if err != nil {
		return err
	}
	out.GiveWay()
	if err = s.download(file, o, out); err == nil {
		return out.Sync()
	}
	out.Discard()
	return err
}
