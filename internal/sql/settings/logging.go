package settings

import "time"

const (
	slowStatement = "log_min_duration_statement"
	// never is the value of a duration that turns its feature off, where 0 has a meaning.
	never = "-1"
)

// IsSlow reports whether log_min_duration_statement has a statement logged that took so long.
func (s *Settings) IsSlow(took time.Duration) bool { return s.slowAfter >= 0 && took >= s.slowAfter }

func setSlowStatement(a assignment) (string, error) {
	least, err := a.duration()
	if a.settings.slowAfter = least; least < 0 {
		return never, err
	}
	return showDuration(least), err
}

// LogStatementsFrom returns the setting that logs those which take so long, rounded up to milliseconds.
func LogStatementsFrom(least time.Duration) Setting {
	return Setting{slowStatement, showDuration((least + time.Millisecond - 1).Truncate(time.Millisecond))}
}
