package blob

import "fmt"

// ID names a file by its writer and that writer's counter. None is used twice.
type ID struct {
	Writer uint64
	Seq    uint32
}

// String returns the file's name.
func (id ID) String() string { return fmt.Sprintf("%016x-%08x.seg", id.Writer, id.Seq) }
