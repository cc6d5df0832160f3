package peertest_test

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
	"testing"

	"github.com/zkensemble/zkensemble/peer/peertest"
)

func TestAStoppedMemberRefusesClientsAndKeepsItsPorts(t *testing.T) {
	m := peertest.Start(t, 1).Leader()
	m.Stop()
	for _, addr := range []string{m.Addr(), m.Config.Admin.Addr, m.Config.Self.QuorumAddr(), m.Config.Self.ElectionAddr()} {
		if _, err := net.Dial("tcp", addr); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("dialling %s: %v", addr, err)
		}
		usurper := net.Dialer{LocalAddr: net.TCPAddrFromAddrPort(netip.MustParseAddrPort(addr))}
		if _, err := usurper.Dial("tcp", m.Addr()); !errors.Is(err, syscall.EADDRINUSE) {
			t.Errorf("taking %s: %v", addr, err)
		}
	}
}
