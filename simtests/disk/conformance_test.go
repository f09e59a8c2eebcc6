package disk_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/disk"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/blob/blobtest"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/supervision"
)

// subject is storage, real or not, that can be closed and opened again.
type subject struct {
	*testing.T
	*supervision.Storage
	reopen func()
}

// conforms holds the real storage and its stand-in to the same test. The stand-in loses power whenever it is closed.
func conforms(t *testing.T, test func(*subject)) {
	t.Run("real", func(t *testing.T) {
		s, dir := &subject{T: t}, t.TempDir()
		closeAll := func() { s.check(errors.Join(s.Log.Close(), s.KV.Close())) }
		open := func() {
			var err error
			s.Storage, err = supervision.OpenFolder(dir, 32<<10, nil)
			s.check(err)
		}
		s.reopen = func() {
			closeAll()
			open()
		}
		open()
		defer closeAll()
		test(s)
	})
	t.Run("simulated", func(t *testing.T) {
		d := disk.New(rand.New(rand.NewPCG(1, 1)))
		test(&subject{t, d.Storage(), func() {
			d.Recover()
			d.LosePower()
		}})
	})
}

func (s *subject) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *subject) is(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got %v, want %v", err, want)
	}
}

func (s *subject) equal(got, want string) {
	s.Helper()
	if got != want {
		s.Fatalf("got %.300q, want %.300q", got, want)
	}
}

func TestFilesConform(t *testing.T) {
	t.Run("real", func(t *testing.T) {
		blobtest.Conform(t, func(t *testing.T) (blob.FS, func() blob.FS) {
			files, err := blob.Disk(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			return files, func() blob.FS { return files }
		})
	})
	t.Run("simulated", func(t *testing.T) {
		blobtest.Conform(t, func(*testing.T) (blob.FS, func() blob.FS) {
			d := disk.New(rand.New(rand.NewPCG(1, 1)))
			return d.Storage().Files, func() blob.FS {
				d.Recover()
				d.LosePower()
				return d.Storage().Files
			}
		})
	})
}

func recordOf(index uint64) []byte {
	return bytes.Repeat([]byte{byte(index)}, 1+int(index*index*131%9000))
}

func (s *subject) replay(after, last uint64) {
	s.check(s.Log.Replay(after, func(index uint64, record []byte) error {
		after++
		s.equal(fmt.Sprint(index, record), fmt.Sprint(after, recordOf(after)))
		return nil
	}))
	s.equal(fmt.Sprint(after), fmt.Sprint(last))
}

func (s *subject) append(index uint64) {
	record := recordOf(index)
	s.check(s.Log.Reserve(len(record), index%5 == 0))
	s.check(s.Log.Append(index, record))
	clear(record)
}

func TestTheLogKeepsWhatIsNotTrimmed(t *testing.T) {
	conforms(t, func(s *subject) {
		r := rand.New(rand.NewPCG(2, 2))
		var trimmed, last uint64
		s.replay(0, 0)
		for range 120 {
			switch r.IntN(12) {
			case 0:
				s.reopen()
				s.replay(trimmed, last)
			case 1:
				trimmed += r.Uint64N(last - trimmed + 1)
				s.Log.Trim(trimmed)
			case 2:
				_, err := s.Log.Shrink()
				s.check(err)
			default:
				last++
				s.append(last)
			}
		}
		s.append(last + 1)
		s.reopen()
		stop := errors.New("enough")
		s.is(s.Log.Replay(trimmed, func(uint64, []byte) error { return stop }), stop)
	})
}

func TestTheLogRefusesAGap(t *testing.T) {
	conforms(t, func(s *subject) {
		s.replay(0, 0)
		for index := range uint64(60) {
			s.Log.Trim(index)
			s.append(index + 1)
		}
		s.reopen()
		if err := s.Log.Replay(0, func(uint64, []byte) error { return nil }); !sqlerr.Is(err, sqlerr.DataCorrupted) {
			s.Fatal(err)
		}
	})
}

func TestTheStoreIsAnOrderedMap(t *testing.T) {
	conforms(t, func(s *subject) {
		r, want := rand.New(rand.NewPCG(3, 3)), map[string]string{}
		key := func(most int) []byte {
			var key []byte
			for range 1 + r.IntN(most) {
				key = append(key, []byte{0, 1, 0xff}[r.IntN(3)])
			}
			return key
		}
		for step := range 60 {
			entries := make([]meta.Entry, r.IntN(6))
			for i := range entries {
				if entries[i].Key = key(3); r.IntN(3) == 0 {
					delete(want, string(entries[i].Key))
				} else {
					entries[i].Value = fmt.Append(nil, step, i)
					want[string(entries[i].Key)] = string(entries[i].Value)
				}
			}
			s.check(s.KV.Write(entries))
			if step%20 == 19 {
				s.check(s.KV.Shrink(0))
				s.reopen()
			}
			prefix := key(3)[1:]
			var got, wanted string
			s.check(s.KV.Scan(prefix, func(e meta.Entry) error {
				got += fmt.Sprintf("%x=%s ", e.Key, e.Value)
				return nil
			}))
			for _, key := range slices.Sorted(maps.Keys(want)) {
				if strings.HasPrefix(key, string(prefix)) {
					wanted += fmt.Sprintf("%x=%s ", key, want[key])
				}
			}
			s.equal(got, wanted)
		}
		stop := errors.New("enough")
		s.is(s.KV.Scan(nil, func(meta.Entry) error { return stop }), stop)
	})
}
