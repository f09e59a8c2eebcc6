package tablet

import "github.com/troupe-db/troupe/internal/pack"

// A Fragment never crosses nodes, nor does a message about a lease.
func init() {
	pack.Register[Get]()
	pack.Register[Got]()
	pack.Register[Inspect]()
	pack.Register[Served]()
	pack.Register[Measure]()
	pack.Register[Measured]()
	pack.Register[Lookup]()
	pack.Register[Found]()
	pack.Register[Try]()
	pack.Register[Verify]()
	pack.Register[Checked]()
	pack.Register[Flushed]()
	pack.Register[Commit]()
	pack.Register[CaughtUp]()

	pack.Register[Claim]()
	pack.Register[Claimed]()
	pack.Register[Queued]()
	pack.Register[Release]()
	pack.Register[Waits]()

	pack.Register[Publish]()
	pack.Register[Proposal]()
	pack.Register[Offer]()
	pack.Register[Outcome]()
	pack.Register[Recall]()
	pack.Register[State]()
	pack.Register[AskSnapshots]()
	pack.Register[Snapshots]()

	pack.Sentinels(ErrClaimed, ErrClaimLost, ErrLeased, ErrLeaseLost)
}
