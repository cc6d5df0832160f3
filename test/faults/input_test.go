//go:build faults

package faults

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// say opens a connection and sends some bytes, of which the member need not take all.
func say(t *testing.T, addr string, bytes []byte) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	_, _ = conn.Write(bytes)
	return conn
}

func TestConnectionsThatMakeNoSenseAreClosedAndHarmNobody(t *testing.T) {
	e := start(t, 3, cluster.Options{})
	leader := e.forbidHarm()
	noise := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	var strangers []net.Conn
	for _, m := range []*cluster.Member{leader, e.follower()} {
		for _, addr := range []string{m.Addr(), m.Server.QuorumAddr(), m.Server.ElectionAddr()} {
			for range 25 {
				for _, opening := range [][]byte{nil, {0, 0}, zkraw.Body{}.Int(44).Int(0), []byte("GET / HTTP/1.1\r\nHost: zk\r\n\r\n"), noise} {
					strangers = append(strangers, say(t, addr, opening))
				}
			}
		}
	}
	e.dial(leader).ok(create("/meanwhile"))
	for i, conn := range strangers {
		if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("connection %d, to %v, stayed open", i, conn.RemoteAddr())
		}
	}
	e.wantPeakMemoryBelow(100)
}

func TestARequestPastTheLimitIsRefusedByName(t *testing.T) {
	const maxBuffer, framing = 0xfffff, 8 + 4 + len("/node") + 4 + 4
	e := start(t, 3, unhurried)
	m := e.Others(e.forbidElections())[0]
	c := e.dial(m)
	c.ok(create("/node"), set("/node", make([]byte, maxBuffer-framing)))
	c.Queue(set("/node", make([]byte, maxBuffer-framing+1)))
	_ = c.Flush() // The member may hang up first.
	wantClosedUnanswered(t, c)
	eventually(t, "the member, having hung up, says why", func() bool { return strings.Contains(m.Log(), "Closed a client's connection") })
	wantWords(t, m.Log(), "1048576 bytes is too large", "the limit is 1048575")
	if got := e.dialSession(m, c.Session).latest("/node").Stat; got.Version != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestAClientThatFreezesWithALongPipelineLosesItsLock(t *testing.T) {
	e := start(t, 1, cluster.Options{Settings: cluster.Settings{"tickTime": "200", "maxSessionTimeout": "40000"}})
	rival := e.dial(e.Members[0])
	rival.ok(zkraw.Create("/big", make([]byte, 500_000), zkraw.Persistent))
	frozen := e.dialSession(e.Members[0], zkraw.Session{Timeout: 2 * time.Second})
	frozen.ok(zkraw.Create("/lock", nil, zkraw.Ephemeral))
	frozen.Queue(set("/lock", nil))
	frozen.send(slices.Repeat([]zkraw.Request{zkraw.Get(zkraw.OpGetData, "/big", false)}, 10_000)...)
	eventually(t, "the lock is free", func() bool {
		reply, err := rival.Do(zkraw.Get(zkraw.OpExists, "/lock", false))
		must(t, err)
		return reply.Err == zkraw.NoNode
	})
}
