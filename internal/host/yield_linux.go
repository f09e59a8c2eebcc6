package host

import "syscall"

// yieldCore lets a thread that is ready run in place of this one.
func yieldCore() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
