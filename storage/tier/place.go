package tier

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/internal/disk"
	"github.com/troupe-db/troupe/storage/s3"
)

// place is this folder's part of a resource. Its file has the resource as JSON, and then a line with the checksum of that.
// So files stay within reach whatever becomes of the catalog's resources.
type place struct {
	// number is random, so no other folder has it.
	number uint64
	// resource is unknown until the file has been read.
	resource *catalog.Resource
	// objects and cached are set once, by the first use that succeeds. cached stays nil on a node with no cache.
	objects s3.Objects
	cached  blob.Remote
}

var unknown = &catalog.Resource{Name: "unknown"}

func folderOf(number uint64) string { return fmt.Sprintf("%016x", number) }

func (p *place) name() string { return folderOf(p.number) + placeEnding }

func sealOf(text []byte) []byte { return fmt.Appendf(nil, "\n%016x\n", xxh3.Hash(text)) }

func urlOf(r *catalog.Resource, folder string) string {
	parameters := url.Values{}
	if r.Endpoint != "" {
		parameters.Set("endpoint", r.Endpoint)
	}
	if r.Region != "" {
		parameters.Set("region", r.Region)
	}
	prefix := strings.TrimPrefix(r.Root+"/"+folder, "/")
	return (&url.URL{Scheme: "s3", Host: r.Bucket, Path: "/" + prefix, RawQuery: parameters.Encode()}).String()
}

func (s *Store) placeNumbered(number uint64) *place {
	at := slices.IndexFunc(s.places, func(p *place) bool { return p.number == number })
	if at < 0 {
		at, s.places = len(s.places), append(s.places, &place{number: number, resource: unknown})
	}
	return s.places[at]
}

// loadPlaces leaves damage to the reads that meet it. It gives up a place with no objects, whose file may never have been synced.
func (s *Store) loadPlaces(objects []*object) error {
	found := s.places
	s.places = nil
	for _, p := range found {
		if !slices.ContainsFunc(objects, func(o *object) bool { return o.place == p }) {
			s.unwanted = append(s.unwanted, p.name())
		} else if err := s.load(p); err != nil && !sqlerr.Is(err, sqlerr.DataCorrupted) {
			return err
		} else {
			s.places = append(s.places, p)
		}
	}
	return nil
}

func (s *Store) load(p *place) error {
	path := s.FS.Path(p.name())
	file, err := s.FS.Open(p.name())
	if err != nil {
		return blob.OpenFault(err, path)
	}
	defer file.Close()
	stored, err := io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		return disk.Fault(err, "read file", path)
	}
	resource := new(catalog.Resource)
	text := stored[:max(len(stored)-len(sealOf(nil)), 0)]
	if !bytes.Equal(stored[len(text):], sealOf(text)) || json.Unmarshal(text, resource) != nil {
		return sqlerr.Damaged(path, 0, "it fails its checksum")
	}
	p.resource = resource
	return nil
}

// connect readies a place, under the lock.
func (s *Store) connect(p *place) (err error) {
	if p.objects != nil {
		return nil
	}
	if p.resource == unknown {
		if err := s.load(p); err != nil {
			return err
		}
	}
	objects, err := s.env.Dial(urlOf(p.resource, folderOf(p.number)))
	if err != nil {
		return err
	}
	if s.env.Cache != nil {
		if p.cached, err = s.env.Cache(objects, p.number); err != nil {
			return err
		}
	}
	p.objects = objects
	return nil
}

func (s *Store) reach(p *place) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connect(p)
}

// placeIn returns the folder's place in a resource, which it founds if there is none.
func (s *Store) placeIn(resource *catalog.Resource) (*place, error) {
	s.founding.Lock()
	defer s.founding.Unlock()
	s.mu.Lock()
	var p *place
	if at := slices.IndexFunc(s.places, func(p *place) bool { return *p.resource == *resource }); at >= 0 {
		p = s.places[at]
	}
	s.mu.Unlock()
	if p != nil {
		return p, nil
	}
	p = &place{number: max(s.env.Random(), 1), resource: resource}
	text, err := json.Marshal(resource)
	if err == nil {
		err = s.note(p.name(), append(text, sealOf(text)...))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.unwanted = append(s.unwanted, p.name())
		return nil, err
	}
	s.places = append(s.places, p)
	return p, nil
}

// note makes a small file durable. It may use the disk's reserve, as a full disk is when moving files away helps most.
func (s *Store) note(name string, content []byte) error {
	file, err := s.FS.Create(name)
	if err == nil {
		if content != nil {
			_, err = file.Write(content)
		}
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err == nil {
		err = s.FS.SyncDir()
	}
	return disk.Fault(err, "create file", s.FS.Path(name))
}

// Admit refuses a resource that names no place in S3. It does no I/O.
func (s *Store) Admit(resource *catalog.Resource) error {
	_, err := s3.ParseURL(urlOf(resource, folderOf(0)))
	return err
}

// Probe writes, reads, lists and removes a small object in a resource, as moves will.
func (s *Store) Probe(resource *catalog.Resource) error {
	objects, err := s.env.Dial(urlOf(resource, ""))
	if err != nil {
		return err
	}
	ctx, name := s.env.Context, fmt.Sprintf("troupe-probe-%016x", s.env.Random())
	if err := objects.Put(ctx, name, bytes.NewReader([]byte{0}), 1); err != nil {
		return disk.Fault(err, "write to", objects.Path(""))
	}
	if _, err = objects.Get(ctx, name, 0, 1, io.Discard); err == nil {
		_, err = objects.List(ctx, name)
	}
	unremoved := objects.Delete(ctx, name)
	if err != nil {
		return disk.Fault(err, "read", objects.Path(name))
	}
	return disk.Fault(unremoved, "remove", objects.Path(name))
}
