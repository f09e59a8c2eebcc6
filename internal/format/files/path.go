package files

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// maxFiles bounds what binding a call opens and keeps.
const maxFiles = 100_000

var urlScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)

// list returns the files that some paths and globs name, with each glob's in the order of their names.
func (o *Options) list(patterns []string) (all []*file, err error) {
	if len(patterns) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s needs at least one path", o.Function)
	}
	for _, pattern := range patterns {
		if scheme := urlScheme.FindString(pattern); scheme != "" {
			return nil, sqlerr.Unsupported("reading a URL (%s) by %s", scheme, o.Function).WithHint("Copy the file to the server, and give its path.")
		}
		paths, isGlob := []string{pattern}, false
		if _, err := os.Lstat(pattern); err != nil && strings.ContainsAny(pattern, "*?[") {
			if paths, err = o.glob(pattern); err != nil {
				return nil, err
			}
			isGlob = true
		}
		before := len(all)
		for _, path := range paths {
			switch info, err := os.Stat(path); {
			case err != nil:
				return nil, unreadable(path, err)
			case info.IsDir() && isGlob:
			case !info.Mode().IsRegular():
				return nil, notRegular(path, info)
			case len(all) == maxFiles:
				return nil, tooManyFiles()
			default:
				all = append(all, &file{path: path, info: info})
			}
		}
		if len(all) == before {
			return nil, sqlerr.New(sqlerr.UndefinedFile, `no file matches "%s"`, pattern).WithHint("%s", whereFilesAre())
		}
	}
	return all, nil
}

// glob takes ** for any number of folders. As in a shell, a name that starts with a point must be asked for.
func (o *Options) glob(pattern string) ([]string, error) {
	above, below, recurses := strings.Cut(pattern, "**")
	if recurses && (above != "" && !strings.HasSuffix(above, "/") || below != "" && below[0] != '/' || strings.Contains(below, "**")) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid glob "%s": ** may stand once, for whole folders`, pattern)
	}
	paths, err := filepath.Glob(pattern)
	if recurses && err == nil {
		paths, err = o.globBeneath(filepath.Clean(above), cmp.Or(strings.TrimPrefix(below, "/"), "*"))
	}
	if errors.Is(err, filepath.ErrBadPattern) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid glob "%s"`, pattern)
	}
	slices.Sort(paths)
	return slices.DeleteFunc(paths, func(path string) bool { return isUnasked(path, pattern) }), err
}

func (o *Options) globBeneath(above, below string) (paths []string, _ error) {
	roots, err := filepath.Glob(above)
	for _, root := range roots {
		if err != nil {
			break
		}
		// The slash follows a root that is a link.
		err = filepath.WalkDir(root+"/", func(folder string, entry fs.DirEntry, err error) error {
			switch {
			case errors.Is(err, syscall.ENOTDIR) || err == nil && !entry.IsDir():
				return nil
			case err != nil:
				return unreadable(folder, err)
			case folder != root+"/" && isHidden(folder):
				return fs.SkipDir
			case len(paths) > maxFiles:
				return tooManyFiles()
			}
			names, _ := fs.Glob(os.DirFS(folder), below) // The whole pattern has been checked.
			for _, name := range names {
				paths = append(paths, filepath.Join(folder, name))
			}
			return o.checkStopped()
		})
	}
	return paths, err
}

// isUnasked reports whether a path has a hidden file or folder that no hidden part of a pattern matches.
func isUnasked(path, pattern string) bool {
	asked := strings.Split(pattern, "/")
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return name != "" && isHidden(name) && !slices.ContainsFunc(asked, func(part string) bool {
			matches, _ := filepath.Match(part, name) // The whole pattern has been checked.
			return matches && isHidden(part)
		})
	})
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

// open returns the file that was listed, which may have grown since. It does not wait for a pipe that has taken its place.
func (f *file) open() (*os.File, error) {
	in, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, unreadable(f.path, err)
	}
	if now, err := in.Stat(); err != nil || !now.Mode().IsRegular() || !os.SameFile(now, f.info) || now.Size() < f.info.Size() {
		in.Close()
		return nil, f.changed()
	}
	return in, nil
}

func (f *file) changed() error {
	return sqlerr.New(sqlerr.IOError, `file "%s" was replaced or cut short while the statement ran`, f.path)
}

func unreadable(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	failure := sqlerr.New(sqlerr.IOError, `could not read file "%s": %w`, path, err)
	if errors.Is(err, fs.ErrNotExist) {
		failure.State, failure.Hint = sqlerr.UndefinedFile, whereFilesAre()
	} else if errors.Is(err, fs.ErrPermission) {
		failure.State = sqlerr.InsufficientPrivilege
	}
	return failure
}

func whereFilesAre() string {
	folder, _ := filepath.Abs(".")
	return `Paths are the server's, and relative ones start at "` + folder + `". psql's \copy reads a file of the client's.`
}

func notRegular(path string, info fs.FileInfo) error {
	err := sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a regular file`, path)
	if info.IsDir() {
		return err.WithHint("To read the files of a folder, give a glob, such as '%s'.", filepath.Join(path, "*"))
	}
	return err
}

func tooManyFiles() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "one call can read at most %d files", maxFiles)
}
