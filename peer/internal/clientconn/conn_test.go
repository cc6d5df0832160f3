package clientconn

import (
	"net"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/netio"
)

// If the disk fails during a hand-off, nothing else would wake a congested connection, and the process would never exit.
func TestAConnectionWhoseGoodbyeIsPostponedStopsWaitingForRoom(t *testing.T) {
	socket, _ := net.Pipe()
	c := &conn{server: New(Config{}, nil), socket: socket, woken: netio.NewSignal()}
	c.server.PostponeGoodbyes()
	if c.wake(true); len(c.woken) == 0 {
		t.Error("it was not woken")
	}
}
