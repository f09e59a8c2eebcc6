package web_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"
)

func TestConsoleIsServedToAnyone(t *testing.T) {
	s := serve(t, "SELECT 1")
	paths := []string{"/"}
	must(0, fs.WalkDir(os.DirFS("console/page"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, "/console/"+name)
		}
		return err
	}))
	tags := map[string]bool{}
	for _, path := range paths {
		a := s.call("GET", path, nil, "as:")
		if a.code != 200 || a.header.Get("Content-Type") == "" || !strings.HasPrefix(a.header.Get("Content-Security-Policy"), "default-src 'none';") {
			t.Errorf("%s: got %d with %v", path, a.code, a.header)
		}
		tags[a.header.Get("ETag")] = true
		s.says(s.call("GET", path, nil, "as:", "If-None-Match:"+a.header.Get("ETag")), 304, "")
	}
	if len(tags) != len(paths)-1 {
		t.Errorf("%d files have %d tags", len(paths)-1, len(tags))
	}
	for _, path := range []string{"/console/", "/console/lib", "/console/nothing.js", "/console/%2e%2e/console.go"} {
		s.says(s.call("GET", path, nil, "as:"), 404, "not found")
	}

	s.says(s.call("GET", "/console/login", nil, "as:"), 200, `"open": true`)
	s.query("ALTER USER troupe PASSWORD 'secret'")
	s.says(s.call("GET", "/console/login", nil, "as:"), 200, `"open": false`)
}
