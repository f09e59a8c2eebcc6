package planner

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func (s *statement) heedSkippedFiles(bound bind.Statement) {
	if s.settings.SkippedFiles() == nil || !maySkipFiles(bound) {
		return
	}
	s.skipped = s.settings.SkippedFiles()
	s.hintNotices = append(s.hintNotices, sqlerr.Notice{
		State: sqlerr.Warning, Warning: true, Message: "skip_files leaves out the rows of " + strings.Join(s.skipped, ", "),
	})
}

// maySkipFiles reports whether a statement only reads or copies rows. One that changes rows by what it finds must see them all.
func maySkipFiles(bound bind.Statement) bool {
	switch b := bound.(type) {
	case *bind.Query, *bind.CopyTo, *bind.Overwrite:
		return true
	case *bind.Fill:
		// A materialized view would count as fresh, and answer other connections' queries of its tables.
		return b.Create.Table.View == nil
	case *bind.Analyze:
		_, isQuery := b.Statement.(*bind.Query) // Any other is run by itself.
		return isQuery
	default:
		return false
	}
}
