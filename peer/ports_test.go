package peer_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/peertest"
)

// The highest ID dials the others, so it could be elected with no election port at all.
func TestAMemberListensBeforeItCallsTheOthers(t *testing.T) {
	var listening atomic.Bool
	peertest.Start(t, 3, func(cfg *peer.Config) {
		usual, self := cfg.Listen, cfg.Self
		cfg.Listen = func(ctx context.Context, addr string) (net.Listener, error) {
			if self.ID == 3 && addr == self.ElectionAddr() {
				time.Sleep(500 * time.Millisecond)
				defer listening.Store(true)
			}
			return usual(ctx, addr)
		}
	})
	if !listening.Load() {
		t.Error("member 3 serves, and has yet to open its election port")
	}
}
