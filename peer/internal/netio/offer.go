package netio

import "net"

// SmallWrite is the most that costs less to write than to hand to another goroutine.
const SmallWrite = 64 << 10

// Offer writes as much of p as conn takes without waiting, and returns the rest, which needs an ordinary Write.
// It takes nothing large. No other write may be in progress.
func Offer(conn net.Conn, p []byte) (rest []byte) {
	if s, ok := conn.(interface{ Offer([]byte) int }); ok && len(p) <= SmallWrite {
		return p[s.Offer(p):]
	}
	return p
}
