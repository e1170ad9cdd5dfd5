//go:build !linux

package sshd

import "net"

func quickAck(c net.Conn) net.Conn { return c }
