package meta

import (
	"io"
	"os"
	"path/filepath"
)

// CheckFormat reports whether dir has a store, and refuses one of a newer format. It only reads.
// A release raises the format in the logs' headers before it writes anything else in that format.
func CheckFormat(dir string) (exists bool, err error) {
	f := folder{dir: dir}
	for _, name := range logNames {
		path := filepath.Join(f.logDir(), name)
		// Whatever else is wrong with a log, opening it will tell.
		if format, _, ok := decodeHeader(firstBlock(path)); ok && format > formatVersion {
			return true, newerFormat(path, format)
		}
	}
	return !isMissing(filepath.Join(f.logDir(), logNames[0])) || !isMissing(filepath.Join(f.logDir(), logNames[1])), nil
}

// firstBlock has zeros for what cannot be read.
func firstBlock(path string) []byte {
	block := make([]byte, blockBytes)
	if file, err := os.Open(path); err == nil {
		_, _ = io.ReadFull(file, block)
		_ = file.Close()
	}
	return block
}
