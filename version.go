package troupe

import "github.com/troupe-db/troupe/storage/meta"

// FormatVersion returns the storage format that this release writes. It opens data folders and backups of that one and all earlier ones.
func FormatVersion() int { return int(meta.Format) }
