package clerk

import "github.com/troupe-db/troupe/internal/pack"

func init() {
	pack.Register[Ask]()
	pack.Register[Told]()
}
