package memory

import "golang.org/x/sys/unix"

// MachineBytes returns the machine's memory.
func MachineBytes() (int64, error) {
	bytes, err := unix.SysctlUint64("hw.memsize")
	return int64(bytes), err
}
