package blob

import "errors"

// Remote is an FS whose files lie beyond a network, behind a cache. Only Sync, Remove, List and
// the reading of a file wait for that network. So a missing file shows when it is read and
// not when it is opened or removed, and a file that is removed cannot be read any more.
type Remote interface {
	Distant
	// Unsynced returns the names of the files that only this machine has, in ascending order.
	Unsynced() []string
}

// Tiered is a local FS of which some files have moved beyond a network.
type Tiered interface {
	Distant
	HasCold() bool
}

// Distant is what those two share.
type Distant interface {
	FS
	// Uncached returns the same files as the far end has them.
	Uncached() FS
	// Prefetch says that a range will soon be read. It does not wait.
	Prefetch(name string, offset, length int64)
	// Evict drops what this machine has of a file, and gives the file up if it was not synced.
	Evict(name string)
}

// ErrUnreachable is within an error of a Remote that says nothing of the file: the far end does not serve.
var ErrUnreachable = errors.New("is out of reach")

// uncached returns the files as they are stored.
func uncached(in FS) FS {
	if distant, isDistant := in.(Distant); isDistant {
		return distant.Uncached()
	}
	return in
}

// IsRemote reports whether requests for the files are slow and cost money.
func (s *Store) IsRemote() bool { return s.remote != nil }

// HasDistant reports whether any file is read over a network.
func (s *Store) HasDistant() bool { return s.remote != nil || s.tiered != nil && s.tiered.HasCold() }

func (s *Store) distant() Distant { return s.fs.(Distant) }

// Prefetch says that a range of a file will soon be read. It does not wait.
func (s *Store) Prefetch(id ID, offset, length int64) {
	if s.HasDistant() {
		s.distant().Prefetch(id.String(), offset, length)
	}
}

// Evict drops what this machine has of a remote file.
func (s *Store) Evict(id ID) {
	if s.HasDistant() {
		s.distant().Evict(id.String())
		s.handles.Forget(id)
	}
}

// Unsynced returns the remote files that only this machine has, and so can evict.
func (s *Store) Unsynced() []ID {
	if s.remote == nil {
		return nil
	}
	return parseIDs(s.remote.Unsynced())
}

// ReadStored is ReadAt past the cache of a remote file.
func (s *Store) ReadStored(id ID, p []byte, offset int64) error {
	if !s.HasDistant() {
		return s.ReadAt(id, p, offset)
	}
	file, err := s.distant().Uncached().Open(id.String())
	if err != nil {
		return OpenFault(err, s.Path(id))
	}
	defer file.Close()
	if n, err := file.ReadAt(p, offset); n < len(p) {
		return ReadFault(err, s.Path(id), offset+int64(n))
	}
	return nil
}
