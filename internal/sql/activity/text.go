package activity

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sql/parse"
)

// MaxQueryBytes is how much of a statement's text pg_stat_activity shows, as in PostgreSQL.
const MaxQueryBytes = 1023

// WithoutPassword cuts a statement's text where a password may follow.
func WithoutPassword(sql string) string {
	if harmless, isCut := parse.BeforePassword(sql); isCut {
		return harmless + " <hidden>"
	}
	return sql
}

// Shown returns a statement's text as pg_stat_activity has it.
func Shown(sql string) string { return ShownUpTo(sql, MaxQueryBytes) }

// ShownUpTo is Shown with another limit.
func ShownUpTo(sql string, mostBytes int) string {
	return WithoutPassword(strings.ToValidUTF8(sql[:min(len(sql), mostBytes)], ""))
}
