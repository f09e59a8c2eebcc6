package planner

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// heedSkippedFiles has a statement that reads or copies rows go by skip_files. One that changes rows by what it finds must see them all.
func (s *statement) heedSkippedFiles(bound bind.Statement) {
	if s.settings.SkippedFiles() == nil {
		return
	}
	switch bound.(type) {
	case *bind.Query, *bind.CopyTo, *bind.Fill, *bind.Overwrite:
		s.skipped = s.settings.SkippedFiles()
		s.hintNotices = append(s.hintNotices, sqlerr.Notice{
			State: sqlerr.Warning, Warning: true, Message: "skip_files leaves out the rows of " + strings.Join(s.skipped, ", "),
		})
	}
}
