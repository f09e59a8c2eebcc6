package worker

import "github.com/troupe-db/troupe/internal/pack"

func init() {
	pack.Register[order]()
	pack.Register[want]()
	pack.Register[delivery]()
	pack.Register[report]()
	pack.Register[probe]()
	pack.Register[unknown]()
	pack.Register[Stop]()
	pack.Sentinels(ErrLost)
}
