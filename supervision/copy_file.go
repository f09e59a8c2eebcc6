package supervision

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/compress"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// fileBufferBytes is how much of a file is read or written at a time.
	fileBufferBytes = 256 << 10
	// newFileMode is PostgreSQL's.
	newFileMode = 0o644
)

// copyFile carries a COPY to or from a file of the server's to its end, so that the caller has no rows to give or take.
func (e *Execution) copyFile() (err error) {
	if e.CopyIn {
		err = e.copyFromFile(e.file)
	} else {
		err = e.copyToFile(e.file)
	}
	if err != nil {
		e.abandon(err)
		e.Close()
		return err
	}
	e.CopyIn, e.CopyOut, e.Columns = false, nil, nil
	return nil
}

func (e *Execution) copyFromFile(path string) error {
	// Opening a pipe could wait for ever, and no cancel would reach it.
	info, err := regularFile(path)
	if err != nil {
		return fileError(err, "read", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return fileError(err, "read", path)
	}
	defer file.Close()
	if codec, _ := compress.OfPath(path); codec == compress.None && e.spool != nil {
		e.spool, e.listing.row.Bytes = nil, info.Size()
		e.loadParquet(file, info.Size())
	} else {
		e.listing.source = &sizedReader{Reader: file, sizeBytes: info.Size()}
		if err := e.writeAll(codec, e.listing.source); err != nil {
			return fileError(err, "read", path)
		}
	}
	_, err = e.Finish()
	return err
}

func (e *Execution) writeAll(codec compress.Codec, compressed io.Reader) error {
	in, err := codec.Reader(compressed)
	if err != nil {
		return err
	}
	defer in.Close()
	for buffer := make([]byte, fileBufferBytes); ; {
		n, err := in.Read(buffer)
		if err = cmp.Or(e.Write(buffer[:n]), err); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// copyToFile replaces the file only once its successor is whole.
func (e *Execution) copyToFile(path string) (err error) {
	defer func() { err = fileError(err, "write", path) }()
	target, mode, err := e.session.node.copyTarget(path)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(target), ".troupe-copy-*")
	if err != nil {
		return err
	}
	codec, _ := compress.OfPath(path)
	if err = e.writeCompressed(codec, file); err == nil {
		err = cmp.Or(file.Chmod(mode), file.Sync())
	}
	if err = cmp.Or(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), target)
	}
	if err != nil {
		os.Remove(file.Name())
	}
	return err
}

// copyTarget returns the file that a path leads to through any links, and the mode that it is to have.
func (n *Node) copyTarget(path string) (target string, mode fs.FileMode, err error) {
	switch info, failure := regularFile(path); {
	case failure == nil:
		target, err = filepath.EvalSymlinks(path)
		mode, err = info.Mode().Perm(), cmp.Or(err, checkWritable(path))
	case errors.Is(failure, fs.ErrNotExist):
		dir, name := filepath.Split(path)
		dir, err = filepath.EvalSymlinks(dir)
		target, mode = filepath.Join(dir, name), newFileMode
	default:
		err = failure
	}
	if err == nil && n.isInDataFolder(filepath.Dir(target)) {
		err = sqlerr.New(sqlerr.InsufficientPrivilege, `could not write file "%s": it is in the data folder`, path)
	}
	return target, mode, err
}

// isInDataFolder follows links. The absolute path of the folder need not exist yet.
func (n *Node) isInDataFolder(dir string) bool {
	for n.dataDir != nil {
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			dir = target
		}
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, n.dataDir) {
			return true
		}
		if dir == filepath.Dir(dir) {
			break
		}
		dir = filepath.Dir(dir)
	}
	return false
}

// checkWritable refuses a protected file, which a rename would replace all the same.
func checkWritable(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

func regularFile(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a regular file`, path)
	}
	return info, err
}

func (e *Execution) writeCompressed(codec compress.Codec, file io.Writer) error {
	out, err := codec.Writer(file)
	if err != nil {
		return err
	}
	if e.CopyOut.Kind == format.Parquet {
		return cmp.Or(e.WriteParquet(out), out.Close())
	}
	return cmp.Or(e.writeRows(out), out.Close())
}

// RowWriter returns the writer of a COPY TO in any format but Parquet.
func (e *Execution) RowWriter() *format.Writer {
	names := make([]string, len(e.Columns))
	for i, column := range e.Columns {
		names[i] = column.Name
	}
	return format.NewWriter(names, *e.CopyOut)
}

func (e *Execution) writeRows(out io.Writer) error {
	rows := e.RowWriter()
	for buffer := rows.AppendHeader(nil); ; {
		batch, err := e.Next()
		if err != nil {
			return err
		}
		if batch == nil {
			_, err = out.Write(rows.AppendTrailer(buffer))
			return err
		}
		for row := range batch.Len {
			if buffer = rows.AppendRow(buffer, batch, row); len(buffer) < fileBufferBytes {
				continue
			}
			if _, err := out.Write(buffer); err != nil {
				return err
			}
			buffer = buffer[:0]
		}
	}
}

// fileError words an error of the operating system's, and returns any other as it is.
func fileError(err error, verb, path string) error {
	errno, isSystems := errors.AsType[syscall.Errno](err)
	if _, isWorded := errors.AsType[*sqlerr.Error](err); isWorded || !isSystems {
		return err
	}
	failure := sqlerr.New(sqlerr.IOError, `could not %s file "%s": %w`, verb, path, errno)
	switch {
	case errno == syscall.ENOSPC:
		failure.State = sqlerr.DiskFull
		return failure
	case errors.Is(errno, fs.ErrNotExist):
		failure.State = sqlerr.UndefinedFile
	case errors.Is(errno, fs.ErrPermission):
		failure.State = sqlerr.InsufficientPrivilege
	default:
		return failure
	}
	return failure.WithHint(`COPY names a file of the server's. For one of the client's, use psql's \copy.`)
}
