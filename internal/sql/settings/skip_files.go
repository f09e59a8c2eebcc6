package settings

import (
	"path"
	"regexp"
	"strings"
)

var segmentName = regexp.MustCompile(`^[0-9a-f]{16}-[0-9a-f]{8}\.seg$`)

// SkippedFiles returns the names in skip_files, or nil.
func (s *Settings) SkippedFiles() []string { return s.skippedFiles }

// setSkippedFiles takes paths too, since those are what errors give.
func setSkippedFiles(a assignment) (string, error) {
	var names []string
	for item := range strings.SplitSeq(a.value, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		if names = append(names, path.Base(item)); !segmentName.MatchString(path.Base(item)) {
			return "", a.invalid().WithHint("List files as ADMIN CHECK TABLE names them, with commas between.")
		}
	}
	a.settings.skippedFiles = names
	return strings.Join(names, ", "), nil
}
