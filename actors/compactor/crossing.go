package compactor

import "github.com/troupe-db/troupe/internal/pack"

func init() {
	pack.Register[Compact]()
	pack.Register[Withdraw]()
	pack.Register[Compacted]()
	pack.Register[List]()
	pack.Register[Listed]()
}
