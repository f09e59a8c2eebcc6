package activity

import (
	"regexp"
	"strings"
)

// MaxQueryBytes is how much of a statement's text pg_stat_activity shows, as in PostgreSQL.
const MaxQueryBytes = 1023

// beforePassword errs on the side of hiding, since it must also match statements that do not parse.
var beforePassword = regexp.MustCompile(`(?is)\b(?:(?:user|role|group|set)\b.*?\bpassword|identified)\b`)

// WithoutPassword cuts a statement's text where a password may follow.
func WithoutPassword(sql string) string {
	if match := beforePassword.FindStringIndex(sql); match != nil {
		return sql[:match[1]] + " <hidden>"
	}
	return sql
}

// Shown returns a statement's text as pg_stat_activity has it.
func Shown(sql string) string {
	return WithoutPassword(strings.ToValidUTF8(sql[:min(len(sql), MaxQueryBytes)], ""))
}
