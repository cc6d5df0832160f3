package netio

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socket reads and writes a TCP connection without telling the scheduler, which is sound because neither call can block.
// An ordinary call wakes the runtime's monitor thread, and that costs a mostly idle member more than the call itself.
type socket struct {
	*net.TCPConn
	raw     syscall.RawConn
	in, out transfer
}

// Quicken returns conn with cheaper reads and writes.
func Quicken(conn net.Conn) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	s := &socket{TCPConn: tcp}
	s.raw, _ = tcp.SyscallConn() // It fails only on a nil connection.
	s.in.trap, s.in.attempt = unix.SYS_RECVFROM, s.in.once
	s.out.trap, s.out.attempt = unix.SYS_SENDTO, s.out.all
	return s
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.in.run(p, true, s.raw.Read)
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) { return s.out.run(p, true, s.raw.Write) }

func (s *socket) Offer(p []byte) int {
	n, _ := s.out.run(p, false, s.raw.Write) // The Write of the rest meets the error again.
	return n
}

// transfer is the call in progress in one direction. Keeping it here saves allocating a closure for each.
type transfer struct {
	trap    uintptr
	attempt func(fd uintptr) (finished bool)

	mu      sync.Mutex
	rest    []byte
	patient bool
	err     error
}

func (t *transfer) run(p []byte, patient bool, whenReady func(func(uintptr) bool) error) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rest, t.patient, t.err = p, patient, nil
	if err := whenReady(t.attempt); err != nil {
		t.err = err
	}
	n := len(p) - len(t.rest)
	t.rest = nil
	return n, t.err
}

// once makes one call, and reports false if the socket was not ready for it.
func (t *transfer) once(fd uintptr) bool {
	n, _, errno := syscall.RawSyscall6(t.trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(t.rest))), uintptr(len(t.rest)), unix.MSG_NOSIGNAL, 0, 0)
	switch errno {
	case 0:
		t.rest = t.rest[n:]
	case unix.EINTR:
		return t.once(fd)
	case unix.EAGAIN:
		return false
	default:
		t.err = os.NewSyscallError("tcp", errno)
	}
	return true
}

func (t *transfer) all(fd uintptr) bool {
	for len(t.rest) > 0 && t.err == nil {
		if !t.once(fd) {
			return !t.patient
		}
	}
	return true
}
