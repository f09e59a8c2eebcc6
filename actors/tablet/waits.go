package tablet

import (
	"slices"
	"time"
)

// waitPeriod is how often a tablet looks at the claims that wait. It tells the publisher only of
// waits that have lasted a whole period. Short ones then cost no message, and the waits in all tablets'
// latest reports were under way at one instant, so a cycle among them is real.
const waitPeriod = 50 * time.Millisecond

type waitWatch struct {
	// timed is set while a waitsDue is to come, and told while the publisher knows of any wait here.
	timed, told bool
}

type waitsDue struct{}

func (t *tablet) watchWaits() {
	if !t.waits.timed {
		t.waits.timed = true
		t.self.After(waitPeriod, waitsDue{})
	}
}

func (t *tablet) reportWaits() {
	t.waits.timed = false
	t.dropStrandedClaims()
	var lasting []Wait
	for _, c := range t.claims {
		if c.grant != 0 {
			continue
		}
		t.watchWaits()
		wait, now := Wait{Claim: c.Claim}, slices.Collect(t.blockers(c))
		for _, txn := range now {
			if slices.Contains(c.waitedFor, txn) {
				wait.For = append(wait.For, txn)
			}
		}
		if wait.Keys, c.waitedFor = nil, now; wait.For != nil {
			lasting = append(lasting, wait)
		}
	}
	if lasting != nil || t.waits.told {
		t.self.Send(t.env.Publisher, Waits{t.Tablet, lasting})
	}
	t.waits.told = lasting != nil
}
