//go:build !linux

package netio

import "net"

// Quicken returns conn as it is.
func Quicken(conn net.Conn) net.Conn { return conn }
