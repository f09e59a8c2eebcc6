package peer

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// briefBytes take the kernel too little time to be worth telling the scheduler of.
const briefBytes = 16 << 10

// Talk returns the socket with short reads and writes that go past the runtime's wrapper of system calls. In a server that
// was idle, that wakes the thread which looks for blocked calls, at a seventh of a lookup's time. Go's sockets never block.
func Talk(socket net.Conn) net.Conn {
	raw, ok := rawOf(socket)
	if !ok {
		return socket
	}
	t := &talk{Conn: socket, raw: raw, in: transfer{call: unix.SYS_READ}, out: transfer{call: unix.SYS_WRITE}}
	t.receive, t.send = t.in.try, t.out.try
	return t
}

type talk struct {
	net.Conn
	raw     syscall.RawConn
	in, out transfer
	// receive and send are bound once, as a method value allocates.
	receive, send func(fd uintptr) (isDone bool)
}

// transfer is a read or a write that is under way.
type transfer struct {
	call  uintptr
	bytes []byte
	moved int
	errno syscall.Errno
}

func (x *transfer) try(fd uintptr) (isDone bool) {
	for {
		moved, _, errno := unix.RawSyscall(x.call, fd, uintptr(unsafe.Pointer(&x.bytes[0])), uintptr(len(x.bytes)))
		if x.moved, x.errno = max(int(moved), 0), errno; errno != unix.EINTR {
			return errno != unix.EAGAIN
		}
	}
}

func (t *talk) Read(into []byte) (int, error) {
	if len(into) == 0 || len(into) > briefBytes {
		return t.Conn.Read(into)
	}
	t.in.bytes = into
	err := t.raw.Read(t.receive)
	switch t.in.bytes = nil; {
	case err != nil:
		return 0, err
	case t.in.errno != 0:
		return 0, os.NewSyscallError("read", t.in.errno)
	case t.in.moved == 0:
		return 0, io.EOF
	}
	return t.in.moved, nil
}

func (t *talk) Write(from []byte) (int, error) {
	if len(from) == 0 || len(from) > briefBytes {
		return t.Conn.Write(from)
	}
	t.out.bytes = from
	err := t.raw.Write(t.send)
	switch t.out.bytes = nil; {
	case err != nil:
		return 0, err
	case t.out.errno != 0:
		return 0, os.NewSyscallError("write", t.out.errno)
	}
	sent := t.out.moved
	if sent == len(from) {
		return sent, nil
	}
	rest, err := t.Conn.Write(from[sent:])
	return sent + rest, err
}
