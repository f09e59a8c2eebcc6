// Package blobtest holds every blob.FS, real or not, to the same contract.
// It is a part of the engine and may change.
package blobtest

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/storage/blob"
)

// Opener makes an empty FS. reopen returns it as it is after a restart, or after worse.
type Opener func(t *testing.T) (files blob.FS, reopen func() blob.FS)

// Conform runs each test of the contract on an FS of its own.
func Conform(t *testing.T, open Opener) {
	for _, c := range []struct {
		name string
		test func(*subject)
	}{
		{"synced files last", syncedFilesLast},
		{"names of files", namesOfFiles},
		{"files are read before their sync", filesAreReadBeforeTheirSync},
		{"open files and their names", openFilesAndTheirNames},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := &subject{T: t}
			s.files, s.reopen = open(t)
			_, s.isRemote = s.files.(blob.Remote)
			c.test(s)
		})
	}
}

type subject struct {
	*testing.T
	files    blob.FS
	reopen   func() blob.FS
	isRemote bool
}

func (s *subject) check(err error) { s.Helper(); s.is(err, nil) }

func (s *subject) is(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got %v, want %v", err, want)
	}
}

func (s *subject) equal(got, want string) {
	s.Helper()
	if got != want {
		s.Fatalf("got %.300q, want %.300q", got, want)
	}
}

func (s *subject) writeFile(name string, parts ...string) {
	file, err := s.files.Create(name)
	s.check(err)
	for _, part := range parts {
		n, err := file.Write([]byte(part))
		s.check(err)
		s.equal(part[:n], part)
	}
	s.check(errors.Join(file.Sync(), file.Close(), s.files.SyncDir()))
}

func (s *subject) list() string {
	names, err := s.files.List()
	s.check(err)
	return strings.Join(names, " ")
}

func (s *subject) expectRead(file blob.ReadFile, offset int64, length int, want string, wantErr error) {
	s.Helper()
	p := make([]byte, length)
	n, err := file.ReadAt(p, offset)
	s.is(err, wantErr)
	s.equal(string(p[:n]), want)
}

func (s *subject) open(name string) blob.ReadFile {
	file, err := s.files.Open(name)
	s.check(err)
	return file
}

func syncedFilesLast(s *subject) {
	s.writeFile("b", "one ", "two")
	s.writeFile("a")
	s.writeFile("c", "gone")
	s.check(errors.Join(s.files.Remove("c"), s.files.SyncDir()))
	s.files = s.reopen()
	s.equal(s.list(), "a b")
	empty, file := s.open("a"), s.open("b")
	s.expectRead(empty, 0, 1, "", io.EOF)
	s.expectRead(file, 1, 5, "ne tw", nil)
	s.expectRead(file, 4, 5, "two", io.EOF)
	s.expectRead(file, 7, 5, "", io.EOF)
	s.expectRead(file, 99<<20, 5, "", io.EOF)
	s.check(errors.Join(empty.Close(), file.Close()))
	s.expectRead(file, 0, 5, "", fs.ErrClosed)
}

func namesOfFiles(s *subject) {
	s.writeFile("a", "text")
	_, err := s.files.Create("a")
	s.is(err, fs.ErrExist)
	if s.isRemote {
		s.expectRead(s.open("b"), 0, 1, "", fs.ErrNotExist)
		s.check(s.files.Remove("b"))
	} else {
		_, err = s.files.Open("b")
		s.is(err, fs.ErrNotExist)
		s.is(s.files.Remove("b"), fs.ErrNotExist)
	}
	if free, err := s.files.FreeBytes(); err != nil || free <= 0 || !strings.HasSuffix(s.files.Path("a"), "/a") {
		s.Fatal(free, err, s.files.Path("a"))
	}
}

func filesAreReadBeforeTheirSync(s *subject) {
	writer, err := s.files.Create("a")
	s.check(err)
	reader, text := s.open("a"), strings.Repeat("0123456789", 1000)
	for _, end := range []int{5000, 10000} {
		_, err = writer.Write([]byte(text[end-5000 : end]))
		s.check(err)
		s.expectRead(reader, 3, end, text[3:end], io.EOF)
	}
	s.equal(s.list(), "a")
	s.check(errors.Join(writer.Sync(), writer.Close()))
	s.expectRead(reader, 0, len(text), text, nil)
	s.check(reader.Close())
	_, err = writer.Write([]byte("x"))
	s.is(err, fs.ErrClosed)
	s.is(writer.Sync(), fs.ErrClosed)
	s.is(writer.Close(), fs.ErrClosed)
}

func openFilesAndTheirNames(s *subject) {
	writer, err := s.files.Create("a")
	s.check(err)
	reader := s.open("a")
	s.check(s.files.Remove("a"))
	_, err = writer.Write([]byte("x"))
	if err = errors.Join(err, writer.Sync(), writer.Close()); s.isRemote {
		s.is(err, fs.ErrClosed)
		s.expectRead(reader, 0, 1, "", fs.ErrNotExist)
	} else {
		s.check(err)
		s.expectRead(reader, 0, 1, "x", nil)
	}
	s.check(reader.Close())
	s.equal(s.list(), "")
}
