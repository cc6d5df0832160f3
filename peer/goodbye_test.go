package peer_test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/peertest"
)

// jam makes the next write to any of a listener's connections block until it is cleared, as if that client had stopped reading.
type jam struct {
	net.Listener
	armed          atomic.Bool
	stuck, cleared chan struct{}
}

type jammable struct {
	net.Conn
	jam *jam
}

func (j *jam) Accept() (net.Conn, error) {
	conn, err := j.Listener.Accept()
	return jammable{conn, j}, err
}

func (c jammable) Write(p []byte) (int, error) {
	if c.jam.armed.Swap(false) {
		close(c.jam.stuck)
		<-c.jam.cleared
	}
	return c.Conn.Write(p)
}

func TestAStuckClientDoesNotKeepTheOthersOnAStoppingMember(t *testing.T) {
	j := &jam{stuck: make(chan struct{}), cleared: make(chan struct{})}
	m := peertest.Start(t, 1, func(cfg *peer.Config) {
		usual, clients := cfg.Listen, cfg.ClientAddr
		cfg.Listen = func(ctx context.Context, addr string) (listener net.Listener, err error) {
			if listener, err = usual(ctx, addr); err == nil && addr == clients {
				j.Listener, listener = listener, j
			}
			return listener, err
		}
	}).Leader()
	var others []session
	for range 40 { // The connections are taken in no order, and the stuck one should not be the last.
		others = append(others, openSession(t, m.Addr(), nil))
	}
	deaf := openSession(t, m.Addr(), nil)
	j.armed.Store(true)
	_, err := deaf.Write(requestFrame(wire.OpPing, nil))
	must(t, err)
	<-j.stuck

	var stopping sync.WaitGroup
	stopping.Go(m.Stop)
	for _, s := range others {
		if expectClosed(t, s); t.Failed() {
			break
		}
	}
	close(j.cleared)
	stopping.Wait()
}
