package sshd

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// quickAck acknowledges packets at once. OpenSSH's client sends small packets
// in a row during the handshake, and each delayed ACK would hold one up 40 ms.
func quickAck(c net.Conn) net.Conn {
	if tcp, ok := c.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			return quickAckConn{c, raw}
		}
	}
	return c
}

type quickAckConn struct {
	net.Conn
	raw syscall.RawConn
}

// Read sets the option each time, because the kernel clears it; see tcp(7).
func (c quickAckConn) Read(p []byte) (int, error) {
	_ = c.raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	return c.Conn.Read(p)
}
