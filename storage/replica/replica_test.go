package replica

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tornKV stores only a first part of the next write, if it tears.
type tornKV struct {
	meta.KV
	tears *rand.Rand
}

var errTorn = errors.New("the write was cut short")

func (kv *tornKV) Write(entries []meta.Entry) error {
	if chance := kv.tears; chance != nil {
		kv.tears = nil
		return errors.Join(errTorn, kv.KV.Write(entries[:chance.IntN(len(entries))]))
	}
	return kv.KV.Write(entries)
}

// node plays Raft's part for a replica on a real folder.
type node struct {
	*Replica
	t      *testing.T
	dir    string
	origin Origin
	kv     *tornKV
}

func start(t *testing.T, origin Origin) *node {
	n := &node{t: t, dir: t.TempDir(), origin: origin}
	check(t, n.open())
	t.Cleanup(func() { _ = n.Meta.Close() })
	return n
}

func found(t *testing.T) *node {
	return start(t, Origin{ID: 1, Address: "one", Groups: 2, Found: func(*meta.Store) error { return nil }})
}

func (n *node) open() error {
	log, kv, err := meta.OpenFolder(n.dir, 0, slog.New(slog.DiscardHandler))
	check(n.t, err)
	n.kv = &tornKV{KV: kv}
	r, err := Open(log, n.kv, 0, n.origin)
	if err == nil {
		n.Replica = r
	}
	return err
}

func (n *node) restart() {
	n.t.Helper()
	check(n.t, n.Meta.Close())
	check(n.t, n.open())
}

func entryAt(index, term uint64, e Entry) *raftpb.Entry {
	return &raftpb.Entry{Index: &index, Term: &term, Data: e.Encode()}
}

func (n *node) write(commit uint64, order *raftpb.Message, c *Checkpoint) error {
	return n.Writing(Write{&raftpb.HardState{Term: new(uint64(9)), Vote: new(uint64(1)), Commit: &commit}, []*raftpb.Message{order}, c})()
}

// agree logs an entry, with the commit of the one before as Raft has it, and applies it.
func (n *node) agree(e *raftpb.Entry) *meta.Applied {
	n.t.Helper()
	check(n.t, n.write(e.GetIndex()-1, &raftpb.Message{Entries: []*raftpb.Entry{e}}, nil))
	_, applied, err := n.Apply(e)
	check(n.t, err)
	return applied
}

func (n *node) checkpoint() error {
	c := n.Checkpoint()
	check(n.t, n.write(n.State().Index, nil, c))
	return c.Saving()()
}

const tablets = 3

// next returns the entry of a write, a swap or a reclaim.
func (n *node) next(chance *rand.Rand) *raftpb.Entry {
	now, err := n.Meta.Current()
	check(n.t, err)
	id := catalog.TabletID(1 + chance.IntN(tablets))
	stored, err := n.Meta.Tablet(id)
	check(n.t, err)
	change := meta.Change{Tablet: id, Base: stored.Revision, Add: meta.Rowset{ID: stored.Revision + 1, Segments: []meta.Segment{{ID: blob.ID{Writer: uint64(now.Last) + 1}, Bytes: 10}}}}
	if stored.Revision > 0 && chance.IntN(2) == 0 {
		change.Retire = []meta.Revision{stored.Revision}
	}
	record, err := n.Meta.Prepare([]meta.Commit{{Number: now.Last + 1, Txn: meta.TxnID(now.Last + 1), Changes: []meta.Change{change}}})
	if chance.IntN(4) == 0 {
		plan, failure := n.Meta.PlanReclaim(meta.Held{now.Last})
		if check(n.t, failure); plan != nil {
			record, err = n.Meta.PrepareReclaim(plan)
		}
	}
	check(n.t, err)
	return entryAt(n.State().Index+1, 1, Entry{Epoch: n.State().Roster.Epoch, Record: record})
}

func (n *node) contents() string {
	files, err := n.Meta.Files()
	check(n.t, err)
	written, sizeBytes := n.Meta.Totals()
	all := fmt.Sprint(n.State().Index, n.State().Roster, files, written, sizeBytes, n.Meta.Reclaimable())
	for id := range catalog.TabletID(tablets) {
		stored, err := n.Meta.Tablet(id + 1)
		check(n.t, err)
		all += fmt.Sprintf("\n%+v", stored)
	}
	return all
}

func TestAReplicaFollowsThroughRestartsTornCheckpointsAndImages(t *testing.T) {
	chance := rand.New(rand.NewPCG(1, 2))
	leader, follower := found(t), start(t, Origin{ID: 2, Address: "two"})
	sendImage := func() error {
		image, err := leader.Checkpoint().Dumping()()
		check(t, err)
		return follower.write(leader.State().Index, &raftpb.Message{Snapshot: image}, nil)
	}
	check(t, sendImage())
	var unlisted int
	for step := range 120 {
		e := leader.next(chance)
		applied := leader.agree(e)
		unlisted += len(applied.Unlisted)
		if step%15 != 14 {
			if followed := follower.agree(e); !reflect.DeepEqual(followed, applied) {
				t.Fatalf("step %d: the follower applied %+v, and the leader %+v", step, followed, applied)
			}
		}
		switch step % 30 {
		case 4, 11, 20:
			check(t, errors.Join(leader.checkpoint(), follower.checkpoint()))
		case 8, 24:
			if follower.kv.tears = chance; !errors.Is(follower.checkpoint(), errTorn) {
				t.Fatal("the checkpoint was not torn")
			}
			follower.restart()
		case 14:
			check(t, sendImage())
		case 29:
			if follower.kv.tears = chance; !errors.Is(sendImage(), errTorn) || follower.Broken() == nil {
				t.Fatal("the image was not torn")
			}
			follower.restart()
		}
		if got, want := follower.contents(), leader.contents(); got != want {
			t.Fatalf("step %d: the follower has\n%s\nand the leader\n%s", step, got, want)
		}
	}
	if unlisted == 0 {
		t.Error("no file was ever reclaimed")
	}
}

func TestAStartAppliesOnlyWhatWasCommittedAndKeepsTheVote(t *testing.T) {
	n := found(t)
	entries := func(term uint64, indexes ...uint64) *raftpb.Message {
		order := new(raftpb.Message)
		for _, index := range indexes {
			order.Entries = append(order.Entries, entryAt(index, term, Entry{}))
		}
		return order
	}
	check(t, n.write(1, entries(1, 2, 3, 4, 5, 6), nil))
	// A later leader replaces the entries from 3 on by fewer, which a checkpoint then passes.
	n.agree(entries(1, 2).Entries[0])
	check(t, n.write(2, entries(1, 3, 4, 5, 6), nil))
	n.agree(entries(2, 3).Entries[0])
	check(t, n.checkpoint())
	n.restart()
	if last, _ := n.memory.LastIndex(); last != 3 {
		t.Errorf("the log ends at %d, want 3", last)
	}
	check(t, n.write(4, entries(2, 4, 5), nil))
	n.restart()
	last, _ := n.memory.LastIndex()
	hard, _, _ := n.Storage(nil).InitialState()
	if got, want := []uint64{n.State().Index, last, hard.GetTerm(), hard.GetVote(), n.Starts >> luckBits}, []uint64{4, 5, 9, 1, 3}; !slices.Equal(got, want) {
		t.Errorf("applied, last, term, vote and starts are %v, want %v", got, want)
	}
}

func TestARecordOfAnOlderEpochHasNoEffect(t *testing.T) {
	n := found(t)
	late := n.next(rand.New(rand.NewPCG(1, 2)))
	n.agree(entryAt(2, 1, Entry{Epoch: 1, Roster: &Roster{LastLife: 40, Groups: []Group{{Epoch: 1}, {}}}}))
	late.Index = new(uint64(3))
	if applied := n.agree(late); applied != nil {
		t.Errorf("it was applied: %+v", applied)
	}
	check(t, n.write(3, nil, nil))
	n.restart()
	if roster := n.State().Roster; len(n.Meta.Written()) > 0 || roster.Epoch != 2 || roster.Groups[0].Epoch != 1 || roster.Groups[1].Epoch != 2 {
		t.Errorf("after a start, tablets %v are written under the roster %+v", n.Meta.Written(), roster)
	}
}

func TestAFolderKeepsItsKindAndRole(t *testing.T) {
	wantError := func(err error, text string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want an error about %q", err, text)
		}
	}
	n := start(t, Origin{ID: 2, Address: "two"})
	check(t, n.Meta.Close())
	n.origin.Observer = true
	wantError(n.open(), "the other role")
	log, kv, err := meta.OpenFolder(n.dir, 0, slog.New(slog.DiscardHandler))
	check(t, err)
	_, err = meta.Open(log, kv, 0)
	wantError(err, "belongs to a node of a cluster")

	n.dir = t.TempDir()
	log, kv, err = meta.OpenFolder(n.dir, 0, slog.New(slog.DiscardHandler))
	check(t, err)
	alone, err := meta.Open(log, kv, 0)
	check(t, err)
	check(t, errors.Join(alone.Fence().Append([]meta.Commit{{Number: 1}}), alone.Close()))
	wantError(n.open(), "holds a database")
}
