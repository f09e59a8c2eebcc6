package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// piped is an engine's process that is spoken to through its standard input and output, and ends with its input.
type piped struct {
	process *exec.Cmd
	stdin   io.WriteCloser
}

func (p *piped) launch(process *exec.Cmd) (stdout io.Reader, _ error) {
	process.Stderr = os.Stderr
	in, inErr := process.StdinPipe()
	out, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	p.process, p.stdin = process, in
	return out, nil
}

func (p *piped) pid() int { return p.process.Process.Pid }

func (p *piped) stop() (int64, error) {
	process := p.process
	if p.process = nil; process == nil {
		return 0, nil
	}
	return finish(process, p.stdin.Close)
}

// startOn confines a process to the n-th of this one's cores, unless that is nil. It inherits that from the thread that starts it.
func startOn(process *exec.Cmd, n *int) error {
	if n == nil {
		return process.Start()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &all); err != nil {
		return err
	}
	for core, left := 0, *n%all.Count(); one.Count() == 0; core++ {
		if all.IsSet(core) && left == 0 {
			one.Set(core)
		} else if all.IsSet(core) {
			left--
		}
	}
	if err := unix.SchedSetaffinity(0, &one); err != nil {
		return err
	}
	return errors.Join(process.Start(), unix.SchedSetaffinity(0, &all))
}

// finish notes a process's peak memory, asks it to end, and waits.
func finish(process *exec.Cmd, ask func() error) (peakBytes int64, err error) {
	// Not the usage that Wait reports, which starts from the parent's size.
	peakBytes, err = peakMemory(process.Process.Pid)
	return peakBytes, errors.Join(err, ask(), process.Wait())
}

// peakMemory returns the most bytes that a process has had resident.
func peakMemory(pid int) (int64, error) { return statusBytes(pid, "VmHWM") }

func statusBytes(pid int, name string) (int64, error) {
	field, err := procField(fmt.Sprintf("/proc/%d/status", pid), name)
	if err != nil {
		return 0, err
	}
	kibibytes, err := strconv.ParseInt(strings.TrimSuffix(field, " kB"), 10, 64)
	return kibibytes << 10, err
}

// writtenBytes returns how much a process has sent towards storage, through writes and mapped files. Sockets do not count.
func writtenBytes(pid int) (int64, error) {
	field, err := procField(fmt.Sprintf("/proc/%d/io", pid), "write_bytes")
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(field, 10, 64)
}

// cpuTime returns what a process and its children have used, also those that have ended.
func cpuTime(pid int) (total time.Duration, _ error) {
	const tick = 10 * time.Millisecond
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			continue // It has ended.
		}
		// These start at the third field of proc_pid_stat(5), after a name that may hold anything.
		fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
		if id := strconv.Itoa(pid); filepath.Base(filepath.Dir(path)) != id && fields[1] != id {
			continue
		}
		var user, system, reapedUser, reapedSystem time.Duration
		if _, err := fmt.Sscan(strings.Join(fields[11:15], " "), &user, &system, &reapedUser, &reapedSystem); err != nil {
			return 0, err
		}
		total += (user + system + reapedUser + reapedSystem) * tick
	}
	return total, nil
}

func procField(path, name string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", path, name)
}
