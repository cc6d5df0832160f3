package transport

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/engine"
	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

const patience = 30 * time.Second

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := netio.Listen(t.Context(), "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

// runLink returns a link that no replica steps, the other end of its socket, and the cause of its end.
func runLink(t *testing.T, peerTimeout time.Duration) (link *conn, far net.Conn, ended <-chan error) {
	t.Helper()
	l := listen(t)
	near, err := new(net.Dialer).DialContext(t.Context(), "tcp", l.Addr().String())
	must(t, err)
	far, err = l.Accept()
	must(t, err)
	must(t, far.SetDeadline(time.Now().Add(patience)))
	t.Cleanup(func() { far.Close() })
	link = New(Config{PeerTimeout: peerTimeout}, new(engine.Engine)).newLink()
	cause := make(chan error, 1)
	go func() {
		cause <- link.run(netio.Quicken(near), func() error { <-link.ctx.Done(); return nil })
	}()
	t.Cleanup(link.Close)
	return link, far, cause
}

func read(t *testing.T, r io.Reader, n int) []byte {
	t.Helper()
	b := make([]byte, n)
	_, err := io.ReadFull(r, b)
	must(t, err)
	return b
}

// slowSnapshot takes many heartbeats' time before its body and within it.
type slowSnapshot struct{}

func (slowSnapshot) Zxid() wire.Zxid { return 7 }
func (slowSnapshot) Close()          {}

func (slowSnapshot) WriteBody(w io.Writer) (digest uint64, err error) {
	for _, part := range []string{"bo", "dy"} {
		time.Sleep(20 * time.Millisecond)
		if _, err := io.WriteString(w, part); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

func TestNothingComesBetweenTheSnapPacketAndItsSignature(t *testing.T) {
	link, far, _ := runLink(t, 10*time.Millisecond)
	link.Heartbeat()
	link.SendSnapshot(slowSnapshot{})
	next := read(t, far, len(linkHeartbeat))
	for bytes.Equal(next, linkHeartbeat) {
		link.Push()
		next = read(t, far, len(linkHeartbeat))
	}
	link.beat()
	link.Push()
	want := string(wire.Packet{Type: wire.PacketSnap, Zxid: 7}.Append(nil)) + "body" + wire.SnapshotSignature + string(linkHeartbeat)
	if got := string(next) + string(read(t, far, len(want)-len(next))); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// While peerTimeout is being raised one member at a time, the others still have the old one.
func TestALongTimeoutDoesNotSpaceOutTheHeartbeats(t *testing.T) {
	link, far, _ := runLink(t, time.Hour)
	link.Heartbeat()
	if got := read(t, far, 3*len(linkHeartbeat)); !bytes.Equal(got, bytes.Repeat(linkHeartbeat, 3)) {
		t.Errorf("got %q", got)
	}
}

func TestBytesKeepTheirOrderWhicheverGoroutineWritesThem(t *testing.T) {
	link, far, _ := runLink(t, time.Second)
	want, dice := make([]byte, 16<<20), rand.New(rand.NewPCG(1, 1))
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	go func() {
		for rest := want; len(rest) > 0; {
			n := min(1+dice.IntN(1<<dice.IntN(18)), len(rest))
			link.Send(rest[:n])
			rest = rest[n:]
			go link.Push()
		}
	}()
	if !bytes.Equal(read(t, far, len(want)), want) {
		t.Error("other bytes arrived than were sent")
	}
}

func TestALinkThatIsNotReadEndsAtItsBound(t *testing.T) {
	link, _, ended := runLink(t, time.Second)
	link.limit = 1 << 20
	for range 1000 {
		link.Send(make([]byte, 100_000))
	}
	select {
	case err := <-ended:
		if !strings.Contains(err.Error(), "more than 1 MiB") {
			t.Errorf("it ended with: %v", err)
		}
	case <-time.After(patience):
		t.Error("it goes on")
	}
}
