package sketch

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func compareMembers(a, b Member) int {
	return cmp.Or(cmp.Compare(a.index, b.index), cmp.Compare(a.bit, b.bit))
}

// randomMembers are dense or sparse, and lie about 0 or at the ends of the range.
func randomMembers(r *rand.Rand, count int) map[Member]bool {
	members, spread := map[Member]bool{}, []uint64{200, 5000, 1 << 40}[r.IntN(3)]
	for range count {
		n := r.Uint64N(spread)
		members[[]Member{Signed(int64(n) - 100), Signed(int64(n)), Signed(math.MinInt64 + int64(n)), Unsigned(math.MaxUint64 - n)}[r.IntN(4)]] = true
	}
	return members
}

func bitmapOf(ascending []Member) Bitmap {
	w := NewWriter(nil)
	for _, m := range ascending {
		w.Add(m)
	}
	return w.Finish()
}

func sorted(members map[Member]bool) []Member {
	return slices.SortedFunc(maps.Keys(members), compareMembers)
}

func TestTheStoredBitmapNeverChanges(t *testing.T) {
	members := []Member{Signed(-1), Signed(1), Signed(63)}
	for n := range int64(9) {
		members = append(members, Signed(128+n))
	}
	const want = "01" + "013f" + "02413f" + "0480ff01000000000000" + "faffffffffffffff073f"
	if got := hex.EncodeToString(bitmapOf(append(members, Unsigned(math.MaxUint64)))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBitmapsAgreeWithMaps(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for round := range 300 {
		x, y := randomMembers(r, r.IntN(4)*r.IntN(100)), randomMembers(r, r.IntN(300))
		members := sorted(x)
		a, b, both := bitmapOf(members), bitmapOf(sorted(y)), maps.Clone(x)
		if !IsBitmap(a) || a.Count() != int64(len(x)) || !slices.Equal(slices.Collect(a.Members), members) {
			t.Fatalf("round %d: %x is not %v", round, a, members)
		}
		maps.Copy(both, y)
		for operation, keeps := range []func(inA, inB bool) bool{
			And:    func(inA, inB bool) bool { return inA && inB },
			Or:     func(inA, inB bool) bool { return inA || inB },
			Xor:    func(inA, inB bool) bool { return inA != inB },
			AndNot: func(inA, inB bool) bool { return inA && !inB },
		} {
			want := slices.DeleteFunc(sorted(both), func(m Member) bool { return !keeps(x[m], y[m]) })
			if got := Operation(operation).Append(nil, a, b); !bytes.Equal(got, bitmapOf(want)) {
				t.Fatalf("round %d: operation %d gives %x, want %v", round, operation, got, want)
			}
		}
		finder := NewFinder(a)
		if size := 8*cap(finder.indexes) + 4*cap(finder.starts); size > FinderBytes(a) {
			t.Fatalf("round %d: a finder takes %d bytes, and not %d", round, size, FinderBytes(a))
		}
		for m := range both {
			want, _ := slices.BinarySearchFunc(members, m, compareMembers)
			if below, found := a.Rank(m); below != int64(want) || found != x[m] || finder.Has(m) != x[m] {
				t.Fatalf("round %d: %v has rank %d, %v and %v; want %d, %v", round, m, below, found, finder.Has(m), want, x[m])
			}
		}
		skipped, limit := r.IntN(len(x)+2), r.IntN(len(x)+2)
		want := members[min(skipped, len(x)):min(skipped+limit, len(x))]
		if got := a.AppendSlice(nil, int64(skipped), int64(limit)); !bytes.Equal(got, bitmapOf(want)) {
			t.Fatalf("round %d: %d after %d are %x, want %v", round, limit, skipped, got, want)
		}
	}
}

func TestUnionsOfBitmapsAreCanonical(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	unions := []Union{&Set{}, &Merger{}}
	var borrower Borrower
	for round, shape := range []struct{ parts, most int }{{0, 0}, {3, 5}, {800, 200}, {1, 9000}, {40, 4000}, {5, 50}} {
		all := map[Member]bool{}
		var halves [2]Merger
		for range shape.parts {
			part := randomMembers(r, r.IntN(shape.most))
			maps.Copy(all, part)
			held := bitmapOf(sorted(part))
			for _, union := range unions {
				union.Add(held)
			}
			borrower.Add(bytes.Clone(held))
			halves[r.IntN(2)].Add(held)
			clear(held)
		}
		want := bitmapOf(sorted(all))
		if halves[0].Merge(&halves[1]); halves[0].Count() != int64(len(all)) {
			t.Errorf("round %d: counted %d, want %d", round, halves[0].Count(), len(all))
		}
		for _, union := range append(unions, &borrower, &halves[0]) {
			if !bytes.Equal(union.AppendTo(nil), want) || !bytes.Equal(union.AppendTo([]byte{7})[1:], want) {
				t.Errorf("round %d: a %T differs", round, union)
			}
			union.Reset()
		}
	}
}

func TestDenseStretchesAreUnitedAndCounted(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for round := range 50 {
		var parts [2]Set
		var all Set
		for index := range int64(60) {
			for part := range parts {
				for range []int{0, 3, 40, 40, 40}[r.IntN(5)] {
					m := Signed(64*(index-30) + r.Int64N(64))
					parts[part].Insert(m)
					all.Insert(m)
				}
			}
		}
		got := Bitmap(Or.Append(nil, parts[0].AppendTo(nil), parts[1].AppendTo(nil)))
		if want := all.AppendTo(nil); !bytes.Equal(got, want) || got.Count() != all.Count() {
			t.Fatalf("round %d: got %x of %d members, want %x of %d", round, got, got.Count(), want, all.Count())
		}
	}
}

func TestOnlyCanonicalBytesAreABitmap(t *testing.T) {
	for flaw, digits := range map[string]string{
		"no bytes": "", "a later version": "02", "no members": "0100", "a list that does not end": "010041",
		"members out of order": "01004201", "a member twice": "01004101", "a word twice": "0100010002", "words out of order": "0104010101",
		"a padded step": "01800001", "a whole word of few": "0100800100000000000000", "a word of none": "0100800000000000000000",
		"a list of many": "0100404142434445464708", "past the greatest": "0180808080808080800801", "below the least": "0181808080808080800401",
	} {
		if held, err := hex.DecodeString(digits); err != nil || IsBitmap(held) {
			t.Errorf("%s: admitted, or %v", flaw, err)
		}
	}
}
