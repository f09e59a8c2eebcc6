// Command release builds the static server for each target, and packs it. Run it in the root of a git checkout:
//
//	go run ./cmd/release [OS/ARCH …]
//
// The same commit and version of Go give the same bytes.
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	outputDir    = "dist"
	checksumFile = "SHA256SUMS"
)

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

func main() {
	if err := release(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(targets []string) error {
	for _, target := range targets {
		if !slices.Contains(allTargets, target) {
			return fmt.Errorf("%q is no target: name some of %v, or none for all", target, allTargets)
		}
	}
	if len(targets) == 0 {
		targets = allTargets
	}
	scratch, err := os.MkdirTemp("", "troupe-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var b build
	for _, target := range targets {
		fmt.Fprintln(os.Stderr, "building for", target)
		if b, err = compile(target, filepath.Join(scratch, "troupe")); err != nil {
			return err
		}
		if err := b.pack(); err != nil {
			return err
		}
	}
	return writeChecksums(b.prefix())
}

// build is a compiled server, with what Go has recorded in it.
type build struct {
	binary, os, arch string
	info             *buildinfo.BuildInfo
	committed        time.Time
}

// prefix begins the names of all archives of one version.
func (b build) prefix() string { return "troupe_" + b.info.Main.Version + "_" }

// goCommand keeps out those of the builder's own settings that would change the binary.
func (b build) goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+b.os, "GOARCH="+b.arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOWORK=off", "GOFLAGS=-trimpath")
	cmd.Stderr = os.Stderr
	return cmd
}

func compile(target, binary string) (b build, err error) {
	b.binary = binary
	b.os, b.arch, _ = strings.Cut(target, "/")
	if err := b.goCommand("build", "-buildvcs=true", "-ldflags=-s -w", "-o", binary, "./cmd/server").Run(); err != nil {
		return b, fmt.Errorf("cannot build ./cmd/server: %w", err)
	}
	if b.info, err = buildinfo.ReadFile(binary); err != nil {
		return b, err
	}
	for _, setting := range b.info.Settings {
		if setting.Key == "vcs.time" {
			b.committed, err = time.Parse(time.RFC3339, setting.Value)
			return b, err
		}
	}
	return b, errors.New("this is no git checkout, so the build has no version")
}

// writeChecksums also lists the version's archives from earlier runs, in the form that sha256sum -c reads.
func writeChecksums(prefix string) error {
	paths, err := filepath.Glob(filepath.Join(outputDir, prefix+"*.tar.gz"))
	if err != nil {
		return err
	}
	var lines []byte
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		lines = fmt.Appendf(lines, "%x  %s\n", sha256.Sum256(content), filepath.Base(path))
		fmt.Println(path)
	}
	return os.WriteFile(filepath.Join(outputDir, checksumFile), lines, 0o644)
}
