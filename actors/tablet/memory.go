package tablet

import (
	"math"
	"time"

	"github.com/troupe-db/troupe/storage/meta"
)

// tailDelayStep is what a small write waits for each time that tails have taken their memory once more over.
const tailDelayStep = 20 * time.Millisecond

// memoryUse is what a tablet holds of Env.Tails: its tails, live and retired, and its maps of row ids.
type memoryUse struct {
	chargedBytes int64
	// polling is set while a timer will ask which snapshots are held.
	polling bool
}

type pollDue struct{}

func (e *Env) isPressed() bool { return e.Tails.Held() > e.AllTailsBytes }

// tailDelay slows small writes once flushes cannot keep up with them.
func (e *Env) tailDelay() time.Duration {
	return min(time.Duration(max(e.Tails.Held()/e.AllTailsBytes-1, 0))*tailDelayStep, maxDelay)
}

func (t *tablet) chargeMemory() {
	before, now := t.memory.chargedBytes, int64(0)
	if t.history != nil {
		now = t.history.MemoryBytes()
	}
	if now > before {
		t.env.Tails.Charge(now - before)
	} else {
		t.env.Tails.Release(before - now)
	}
	t.memory.chargedBytes = now
	t.env.holders.Add(min(now, 1) - min(before, 1))
}

// trim frees what neither a snapshot nor a write under way needs, and sees that the rest is looked at again.
func (t *tablet) trim(held meta.Held) {
	t.history.Trim(held)
	// A load can search again and REPEATABLE READ can fail, which is better than to run out of memory.
	if t.env.isPressed() {
		t.history.ForgetMoves(t.oldestClaim())
	}
	t.chargeMemory()
	t.pollIfRetired()
}

// oldestClaim returns the commit after which swaps may have moved rows that a claim's write still knows by their old ids.
func (t *tablet) oldestClaim() meta.CommitNumber {
	oldest := meta.CommitNumber(math.MaxUint64)
	for _, c := range t.claims {
		if c.grant != 0 && c.Kind.Reads() {
			oldest = min(oldest, c.since)
		}
	}
	return oldest
}

func (t *tablet) pollIfRetired() {
	if !t.memory.polling && t.history != nil && t.history.HoldsRetired() {
		t.memory.polling = true
		t.self.After(t.env.PollEvery, pollDue{})
	}
}

// poll sets the next timer at once, as a restart may lose the question or its answer.
func (t *tablet) poll() {
	t.memory.polling = false
	if t.env.Seat != nil && t.history != nil {
		t.trim(t.env.Seat.Held())
	} else if t.pollIfRetired(); t.memory.polling {
		t.self.Send(t.env.Publisher, AskSnapshots{t.Address})
	}
}
