package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// contents maps the names in an archive to the files that fill them.
type contents map[string]string

// pack writes an archive of one folder. Nothing in it tells when, where or by whom it was made.
func (b build) pack() error {
	files := contents{"troupe": b.binary}
	if err := errors.Join(files.addManual(), files.addLicences(b)); err != nil {
		return err
	}
	folder := b.prefix() + b.os + "_" + b.arch
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, err := os.ReadFile(files[name])
		if err != nil {
			return err
		}
		header := tar.Header{Name: path.Join(folder, name), Size: int64(len(content)), Mode: 0o644, ModTime: b.committed}
		if files[name] == b.binary {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
		if _, err := archive.Write(content); err != nil {
			return err
		}
	}
	if err := errors.Join(archive.Close(), compressor.Close(), os.MkdirAll(outputDir, 0o755)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(outputDir, folder+".tar.gz"), packed.Bytes(), 0o644)
}

// addManual asks git, so that what editors leave behind stays out.
func (c contents) addManual() error {
	names, err := exec.Command("git", "ls-files", "-z", "README.md", "LICENSE*", "docs", "deploy/troupe.service", "examples/*.csv").Output()
	if err != nil {
		return fmt.Errorf("cannot list the manual's files: %w", err)
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(names), "\x00"), "\x00") {
		c[name] = name
	}
	return nil
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)

// addLicences adds those of the modules that are linked in, which ask to go with every copy.
func (c contents) addLicences(b build) error {
	args := []string{"list", "-m", "-f", "{{.Path}} {{.Dir}}"}
	for _, module := range b.info.Deps {
		args = append(args, module.Path)
	}
	modules, err := b.goCommand(args...).Output()
	if err != nil {
		return fmt.Errorf("cannot find the linked modules: %w", err)
	}
	for line := range strings.Lines(string(modules)) {
		module, dir, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if !entry.IsDir() && licenceName.MatchString(entry.Name()) {
				c[path.Join("licences", module, entry.Name())] = filepath.Join(dir, entry.Name())
			}
		}
	}
	return nil
}
