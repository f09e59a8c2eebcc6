package tablet

import (
	"iter"
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// ErrClaimLost is for a transaction that shows a Grant which the tablet does not know.
var ErrClaimLost = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: a tablet restarted and lost the transaction's claims")

// claim is a Claim in the tablet's queue. Once granted, it absorbs its transaction's later ones of the same sort.
type claim struct {
	Claim
	// keys has the request that brought each key, and is nil for all.
	keys map[string]ClaimID
	// grant is 0 while it waits.
	grant Grant
	// since is the tablet's last commit before the grant.
	since meta.CommitNumber
	// queued is set once its sender has been told that it waits.
	queued bool
	// waitedFor is whom it waited for when the waits were last looked at.
	waitedFor []meta.TxnID
}

func newClaim(m Claim) *claim {
	c := &claim{Claim: m}
	if m.Keys != nil {
		c.keys = make(map[string]ClaimID, len(m.Keys))
	}
	c.absorb(m)
	return c
}

func (c *claim) absorb(m Claim) {
	for _, key := range m.Keys {
		if c.keys[key] == 0 {
			c.keys[key] = m.ID
		}
	}
}

// covers takes keys, or nil for all, and reports whether the claim is on any of them.
func (c *claim) covers(keys []string) bool {
	return c.keys == nil || keys == nil || slices.ContainsFunc(keys, func(key string) bool { return c.keys[key] != 0 })
}

func (c *claim) excludes(m *Claim) bool {
	either := func(kind ClaimKind) bool { return c.Kind == kind || m.Kind == kind }
	clash := either(Exclusive) || c.Kind == Marking && m.Kind == Marking || either(Sharing) && c.Kind != m.Kind
	return c.Txn != m.Txn && !either(Outlasting) &&
		(either(Rewriting) || either(Freezing) && c.Kind != m.Kind || !either(Loading) && clash && c.covers(m.Keys))
}

func (t *tablet) claim(m Claim) {
	i := slices.IndexFunc(t.claims, func(c *claim) bool { return c.ID == m.ID })
	if i < 0 {
		i, t.claims = len(t.claims), append(t.claims, newClaim(m))
	}
	switch c := t.claims[i]; {
	case c.grant != 0:
		t.self.Send(c.ReplyTo, Claimed{Tablet: t.Tablet, ID: c.ID, Grant: c.grant})
	case m.NoWait && t.isBlocked(c):
		t.claims = slices.Delete(t.claims, i, i+1)
		t.self.Send(c.ReplyTo, Claimed{Tablet: t.Tablet, ID: c.ID, Err: ErrClaimed})
	default:
		t.grantIfFree(c)
	}
}

func (t *tablet) release(m Release) {
	released := func(c Claim) bool { return c.Txn == m.Txn && c.ID > m.After }
	dropDeferred(t, released)
	t.claims = slices.DeleteFunc(t.claims, func(c *claim) bool { return released(c.Claim) })
	for _, c := range t.claims {
		if c.Txn == m.Txn {
			maps.DeleteFunc(c.keys, func(_ string, id ClaimID) bool { return id > m.After })
		}
	}
	t.grantClaims()
}

// dropStrandedClaims drops those whose Release may have been lost between nodes, and those of nodes that are absent.
func (t *tablet) dropStrandedClaims() {
	if t.env.Seat == nil {
		return
	}
	before := len(t.claims)
	t.claims = slices.DeleteFunc(t.claims, func(c *claim) bool {
		// One that waits is kept for a node that is absent, which may be back before it is told to ask again.
		return !t.env.Rowsets.Writing(uint64(c.Txn)) || c.grant != 0 && !t.env.Seat.Reaches(c.ReplyTo)
	})
	if len(t.claims) < before {
		t.grantClaims()
	}
}

func (t *tablet) grantClaims() {
	for _, c := range slices.Clone(t.claims) {
		if c.grant == 0 {
			t.grantIfFree(c)
		}
	}
}

// grantOf returns that of a transaction's claims, or 0 if it holds none.
func (t *tablet) grantOf(txn meta.TxnID) Grant {
	for _, c := range t.claims {
		if c.Txn == txn && c.grant != 0 {
			return c.grant
		}
	}
	return 0
}

func (t *tablet) hasLost(held Held) bool { return held.Grant != 0 && held.Grant != t.grantOf(held.Txn) }

// blockers yields the transactions that a claim waits for.
func (t *tablet) blockers(c *claim) iter.Seq[meta.TxnID] {
	return func(yield func(meta.TxnID) bool) {
		queues := t.grantOf(c.Txn) == 0
		for _, other := range t.claims {
			queues = queues && other != c
			isAhead := queues && (c.Kind != Passage || other.Kind != Rewriting)
			isOutlasted := c.Kind == Outlasting && isAhead && other.Kind != Outlasting
			if (isOutlasted || (other.grant != 0 || isAhead) && other.excludes(&c.Claim)) && !yield(other.Txn) {
				return
			}
		}
	}
}

func (t *tablet) isBlocked(c *claim) bool {
	for range t.blockers(c) {
		return true
	}
	return false
}

// grantIfFree grants a waiting claim unless it conflicts with another, or with the outstanding round.
func (t *tablet) grantIfFree(c *claim) {
	if blocked := t.isBlocked(c); blocked || c.Kind.Reads() && t.roundTouches(c) {
		if blocked && !c.queued {
			c.queued = true
			t.self.Send(c.ReplyTo, Queued{c.ID})
		}
		t.watchWaits()
		return
	}
	like := slices.IndexFunc(t.claims, func(held *claim) bool {
		return held.Txn == c.Txn && held.grant != 0 && held.Kind == c.Kind && (held.keys == nil) == (c.keys == nil)
	})
	if c.grant, c.since = t.grantOf(c.Txn), t.history.LastCommit(); c.grant == 0 {
		c.grant = Grant(t.self.Unique())
	}
	if like >= 0 {
		t.claims[like].absorb(c.Claim)
		t.claims = slices.DeleteFunc(t.claims, func(other *claim) bool { return other == c })
	}
	t.self.Pass(c.ReplyTo, Claimed{Tablet: t.Tablet, ID: c.ID, Grant: c.grant})
}

func (t *tablet) roundTouches(wanted *claim) bool {
	c := t.change
	if c == nil || c.round == nil {
		return false
	}
	if c.touched == nil {
		for _, write := range c.publish.Writes {
			c.touched = append(c.touched, write.Keys(t.Table))
		}
	}
	return slices.ContainsFunc(c.touched, wanted.covers)
}

// checkClaims refuses a write that has lost its claim, or that would pass another's.
func (t *tablet) checkClaims(write Write) error {
	if write.Held != 0 && t.grantOf(write.Txn) != write.Held {
		return ErrClaimLost
	}
	if write.Grant != 0 || write.ScannedAt != 0 || len(t.claims) == 0 {
		return nil
	}
	passage := &Claim{Txn: write.Txn, Kind: Passage, Keys: write.Keys(t.Table)}
	if slices.ContainsFunc(t.claims, func(c *claim) bool { return c.grant != 0 && c.excludes(passage) }) {
		return ErrClaimed
	}
	return nil
}

// deferWaitingClaims makes those not yet granted wait for the next state, which settles any round that was outstanding.
func (t *tablet) deferWaitingClaims() {
	t.claims = slices.DeleteFunc(t.claims, func(c *claim) bool {
		if c.grant == 0 {
			t.deferred = append(t.deferred, c.Claim)
		}
		return c.grant == 0
	})
}
