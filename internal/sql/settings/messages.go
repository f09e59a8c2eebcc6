package settings

import (
	"slices"
	"strings"
)

// messageLevels ascend.
var messageLevels = []string{"debug5", "debug4", "debug3", "debug2", "debug1", "log", "info", "notice", "warning", "error"}

func setMessageLevel(a assignment) (string, error) {
	if strings.EqualFold(a.value, "debug") {
		a.value = "debug2"
	}
	level, err := oneOf(messageLevels...)(a)
	rank := slices.Index(messageLevels, level)
	a.settings.hidesNotices, a.settings.hidesWarnings = rank > slices.Index(messageLevels, "notice"), level == "error"
	return level, err
}

// Sends reports whether client_min_messages lets a notice, or a warning, reach the client.
func (s *Settings) Sends(warning bool) bool { return !s.hidesNotices || warning && !s.hidesWarnings }
