package settings

import (
	"path"
	"regexp"
	"strings"
)

// segmentName also matches the object of a file that a storage policy has moved.
var segmentName = regexp.MustCompile(`^([0-9a-f]{16}-[0-9a-f]{8}\.seg)(\.[0-9a-f]{16})?$`)

// SkippedFiles returns the names in skip_files, or nil.
func (s *Settings) SkippedFiles() []string { return s.skippedFiles }

// setSkippedFiles takes paths too, since those are what errors give.
func setSkippedFiles(a assignment) (string, error) {
	var names []string
	for item := range strings.SplitSeq(a.value, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		parts := segmentName.FindStringSubmatch(path.Base(item))
		if parts == nil {
			return "", a.invalid().WithHint("List files as ADMIN CHECK TABLE names them, with commas between.")
		}
		names = append(names, parts[1])
	}
	a.settings.skippedFiles = names
	return strings.Join(names, ", "), nil
}
