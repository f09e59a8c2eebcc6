package sqlerr

import "github.com/troupe-db/troupe/internal/pack"

func init() { pack.Register[*Error]() }
