package publisher

import "github.com/troupe-db/troupe/internal/pack"

func init() {
	pack.Register[Commit]()
	pack.Register[Outcome]()
	pack.Register[Ask]()
	pack.Register[Lost]()
	pack.Register[Deadlocked]()

	// Planners look for these in an Outcome's error.
	pack.Register[Stale]()
	pack.Register[Stranded]()
	pack.Register[LabelTaken]()
}
