package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/troupe-db/troupe"
)

// commitDigits is as many as Go's pseudo-versions have.
const commitDigits = 12

// version describes a build by what Go has recorded in it. A build in a checkout has the commit, and its tag or else a
// pseudo-version. One by "go install …@version" has only the version, and one by "go run" neither.
func version(build *debug.BuildInfo) string {
	release, commit := "devel", ""
	if v := build.Main.Version; v != "" && v != "(devel)" {
		release = v
	}
	for _, setting := range build.Settings {
		if setting.Key == "vcs.revision" {
			commit = fmt.Sprintf("commit %.*s, ", commitDigits, setting.Value)
		}
	}
	return fmt.Sprintf("troupe %s (%s%s, %s/%s, storage format %d)", release, commit, build.GoVersion, runtime.GOOS, runtime.GOARCH, troupe.FormatVersion())
}
