package peer_test

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"testing"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/peertest"
)

// A client that finds a reply too large drops its connection and asks again, for ever, and says little about why.
func TestAReplyThatClientsMayRefuseIsLoggedOnce(t *testing.T) {
	var log logbook
	addr := peertest.Start(t, 1, func(cfg *peer.Config) {
		cfg.MaxBuffer, cfg.Log = 2000, log.logger()
	}).Addrs()[0]
	owner := connect(t, addr)
	owner.create(t, "/crowded", 0)
	for i := range 30 {
		owner.create(t, fmt.Sprintf("/crowded/%096d", i), 0)
	}

	for range 20 {
		c := connect(t, addr)
		names, _, err := c.Children("/crowded")
		if err != nil || len(names) != 30 {
			t.Fatalf("got %d children, %v", len(names), err)
		}
		c.Close()
	}

	if found := log.find(`larger than jute.maxbuffer.*"path"="/crowded" "bytes"=3092 "client"="127.0.0.1" "session"="0x`); len(found) != 1 {
		t.Errorf("the reports are %q", found)
	}
}

func TestRepliesThatNobodyTakesDoNotPileUp(t *testing.T) {
	const children, nameSize, tries = 20, 100_000, 100
	const replySize = children * nameSize
	addr := peertest.Start(t, 1).Addrs()[0]
	owner := connect(t, addr)
	owner.create(t, "/crowded", 0)
	for i := range children {
		owner.create(t, fmt.Sprintf("/crowded/%0*d", nameSize, i), 0)
	}
	heap := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	limit := heap() + 10*replySize

	// ask reads no further than the length of the first reply.
	ask := func(times int) session {
		s := openSession(t, addr, nil)
		list := requestFrame(wire.OpGetChildren, wire.Operation{Op: wire.OpGetChildren, Path: []byte("/crowded"), Watch: true}.Append(nil))
		_, err := s.Write(bytes.Repeat(list, times))
		must(t, err)
		_, err = io.ReadFull(s, make([]byte, 4))
		must(t, err)
		return s
	}
	stalled := ask(tries)
	if over := heap() - limit; over > 0 {
		t.Errorf("a client that does not read takes the member %d bytes past the limit", over)
	}
	stalled.Close()

	for range tries {
		ask(1).Close()
	}
	eventually(t, "the replies to clients that hung up are freed", func() bool { return heap() <= limit })
}
