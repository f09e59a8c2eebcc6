package disk_test

import (
	"errors"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/simtests/disk"
)

// outcomes returns all that a story ends in, over many chances.
func outcomes(t *testing.T, story func(*subject, *disk.Disk) string) []string {
	seen := map[string]bool{}
	for seed := range uint64(200) {
		d := disk.New(rand.New(rand.NewPCG(seed, 0)))
		seen[story(&subject{T: t, Storage: d.Storage()}, d)] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

func TestPowerLossTakesWhatIsNotSynced(t *testing.T) {
	got := outcomes(t, func(s *subject, d *disk.Disk) string {
		file, err := s.Files.Create("f")
		s.check(err)
		_, first := file.Write([]byte("a"))
		s.check(file.Sync())
		_, second := file.Write([]byte("b"))
		s.check(errors.Join(first, second))
		d.LosePower()
		reader, err := s.Files.Open("f")
		if err != nil {
			return "no file"
		}
		text, err := io.ReadAll(io.NewSectionReader(reader, 0, math.MaxInt32))
		s.check(err)
		return string(text)
	})
	if want := []string{"a", "a\x00", "ab", "no file"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARecordThatIsCutShortIsWholeOrAbsent(t *testing.T) {
	got := outcomes(t, func(s *subject, d *disk.Disk) (found string) {
		s.check(s.Log.Append(1, []byte("a")))
		d.DieIn(1)
		s.is(s.Log.Append(2, []byte("b")), disk.ErrDead)
		s.is(s.Log.Append(3, []byte("c")), disk.ErrDead)
		d.Recover()
		d.LosePower()
		s.check(s.Log.Replay(0, func(_ uint64, record []byte) error {
			found += string(record)
			return nil
		}))
		return found
	})
	if want := []string{"a", "ab"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
