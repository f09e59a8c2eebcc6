package bind

import (
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/types"
)

// Backup copies all databases to the place at a URL, and returns one row of BackupColumns.
type Backup struct {
	URL string
	// Verify has it read the files that it would reuse.
	Verify bool
}

func (*Backup) statement() {}

// BackupColumns are those of a Backup's result.
func BackupColumns() (columns []Column) {
	for _, name := range []string{"commit", "files_copied", "bytes_copied", "files_reused", "bytes_reused", "metadata_bytes"} {
		columns = append(columns, Column{Name: name, Type: types.Of(types.BigInt)})
	}
	return columns
}

func (b *binder) bindBackup(s *parse.Backup) (*Backup, error) {
	return &Backup{s.URL, s.Verify}, b.requireSuperuser("run BACKUP")
}
