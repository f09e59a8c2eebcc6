package tablet

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

var errClaimLost = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: a tablet restarted and lost the statement's claim")

// claim is a Claim in the tablet's queue. Its Keys are sorted.
type claim struct {
	Claim
	// grant is 0 while it waits.
	grant Grant
	// since is the tablet's last commit before the grant.
	since meta.CommitNumber
}

func (a *Claim) conflicts(b *Claim) bool {
	either := func(kind ClaimKind) bool { return a.Kind == kind || b.Kind == kind }
	return either(Rewriting) || !either(Loading) && (either(Exclusive) || a.Kind == Marking && b.Kind == Marking) && overlap(a.Keys, b.Keys)
}

// overlap takes sorted keys, or nil for all.
func overlap(a, b []string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return a == nil || b == nil || slices.ContainsFunc(a, func(key string) bool {
		_, found := slices.BinarySearch(b, key)
		return found
	})
}

func (t *tablet) claim(m Claim) {
	i := slices.IndexFunc(t.claims, func(c *claim) bool { return c.ID == m.ID })
	if i < 0 {
		m.Keys = slices.Sorted(slices.Values(m.Keys))
		// A rewrite may be waiting for this very write, if it is a COPY's.
		i = slices.IndexFunc(t.claims, func(c *claim) bool { return m.Kind == Passage && c.Kind == Rewriting && c.grant == 0 })
		if i < 0 {
			i = len(t.claims)
		}
		t.claims = slices.Insert(t.claims, i, &claim{Claim: m})
	}
	t.grantIfFree(i)
}

func (t *tablet) release(id ClaimID) {
	dropDeferred(t, func(m Claim) bool { return m.ID == id })
	t.claims = slices.DeleteFunc(t.claims, func(c *claim) bool { return c.ID == id })
	t.grantClaims()
}

func (t *tablet) grantClaims() {
	for i, c := range t.claims {
		if c.grant == 0 {
			t.grantIfFree(i)
		}
	}
}

// grantIfFree grants the ith claim unless it conflicts with an earlier one, or with the outstanding round.
func (t *tablet) grantIfFree(i int) {
	c := t.claims[i]
	if c.grant == 0 {
		if slices.ContainsFunc(t.claims[:i], func(earlier *claim) bool { return earlier.conflicts(&c.Claim) }) ||
			c.Kind.Reads() && t.roundTouches(c.Keys) {
			return
		}
		c.grant, c.since = Grant(t.self.Unique()), t.history.LastCommit()
	}
	t.self.Send(c.ReplyTo, Claimed{Tablet: t.Tablet, ID: c.ID, Grant: c.grant})
}

func (t *tablet) roundTouches(keys []string) bool {
	c := t.change
	if c == nil || c.round == nil {
		return false
	}
	if c.touched == nil {
		for _, write := range c.publish.Writes {
			c.touched = append(c.touched, write.Keys(t.Table))
		}
	}
	return slices.ContainsFunc(c.touched, func(written []string) bool { return overlap(written, keys) })
}

// checkClaims refuses a write that has lost its claim, or that would pass another's.
func (t *tablet) checkClaims(write Write) error {
	if write.Grant != 0 {
		if !slices.ContainsFunc(t.claims, func(c *claim) bool { return c.grant == write.Grant }) {
			return errClaimLost
		}
		return nil
	}
	if len(t.claims) == 0 {
		return nil
	}
	passage := &Claim{Kind: Passage, Keys: write.Keys(t.Table)}
	if slices.ContainsFunc(t.claims, func(c *claim) bool { return c.grant != 0 && c.conflicts(passage) }) {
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
