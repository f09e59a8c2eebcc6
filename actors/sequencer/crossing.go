package sequencer

import "github.com/troupe-db/troupe/internal/pack"

func init() {
	pack.Register[ask]()
	pack.Register[answer]()
}
