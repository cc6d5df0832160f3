package peertest

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/zkensemble/zkensemble/peer"
)

// keepPorts stops the kernel from giving a member's ports to anyone else while the member is stopped, by leaving
// a connection open on each until the test ends. Nobody must have dialled them yet.
func keepPorts(t testing.TB, cfg *peer.Config) error {
	listen := cfg.Listen
	var unused sync.Map // Listeners by address.
	for _, addr := range []string{cfg.ClientAddr, cfg.Admin.Addr, cfg.Self.QuorumAddr(), cfg.Self.ElectionAddr()} {
		listener, err := listen(t.Context(), addr)
		if err != nil {
			return err
		}
		t.Cleanup(func() { listener.Close() })
		caller, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
		if err != nil {
			return err
		}
		t.Cleanup(func() { caller.Close() })
		callee, err := listener.Accept()
		if err != nil {
			return err
		}
		t.Cleanup(func() { callee.Close() })
		unused.Store(addr, listener)
	}
	cfg.Listen = func(ctx context.Context, addr string) (net.Listener, error) {
		if listener, ok := unused.LoadAndDelete(addr); ok {
			return listener.(net.Listener), nil
		}
		return listen(ctx, addr)
	}
	return nil
}
