//go:build faults

package faults

import (
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

// A route is one direction between two members.
type route struct{ from, to quorum.ServerID }

// A network has a proxy on every route. One that is cut delivers nothing, not even a close, until it is healed.
type network struct {
	t *testing.T

	mu     sync.Mutex
	healed *sync.Cond
	cuts   map[route]bool
	rates  map[route]int
}

func newNetwork(t *testing.T) *network {
	n := &network{t: t, cuts: map[route]bool{}, rates: map[route]int{}}
	n.healed = sync.NewCond(&n.mu)
	t.Cleanup(n.heal)
	return n
}

// view is for [cluster.Options.View].
func (n *network) view(from quorum.ServerID, server quorum.Member) quorum.Member {
	if r := (route{from, server.ID}); r.from != r.to {
		server.QuorumPort, server.ElectionPort = n.proxy(r, server.QuorumAddr()), n.proxy(r, server.ElectionAddr())
	}
	return server
}

func (n *network) proxy(r route, target string) (port int) {
	listener, err := net.Listen("tcp", net.JoinHostPort(cluster.Loopback, "0"))
	must(n.t, err)
	n.t.Cleanup(func() { listener.Close() })
	go func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			go n.connect(r, caller, target)
		}
	}()
	return int(netip.MustParseAddrPort(listener.Addr().String()).Port())
}

func (n *network) connect(r route, caller net.Conn, target string) {
	n.awaitOpen(r)
	callee, err := net.Dial("tcp", target)
	if err != nil {
		caller.Close()
		return
	}
	go n.carry(route{r.to, r.from}, callee, caller)
	n.carry(r, caller, callee)
}

func (n *network) carry(r route, from, to net.Conn) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		size, err := from.Read(buffer)
		if rate := n.awaitOpen(r); rate > 0 {
			time.Sleep(time.Duration(size) * time.Second / time.Duration(rate))
		}
		if _, writeErr := to.Write(buffer[:size]); err != nil || writeErr != nil {
			return
		}
	}
}

func (n *network) awaitOpen(r route) (bytesPerSecond int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for n.cuts[r] {
		n.healed.Wait()
	}
	return n.rates[r]
}

// cut stops all that the first members send to the second.
func (n *network) cut(from, to []*cluster.Member) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, a := range from {
		for _, b := range to {
			n.cuts[route{a.Server.ID, b.Server.ID}] = true
		}
	}
}

func (n *network) separate(some, others []*cluster.Member) {
	n.cut(some, others)
	n.cut(others, some)
}

func (n *network) throttle(from, to *cluster.Member, bytesPerSecond int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rates[route{from.Server.ID, to.Server.ID}] = bytesPerSecond
}

func (n *network) heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.cuts)
	clear(n.rates)
	n.healed.Broadcast()
}

func only(m *cluster.Member) []*cluster.Member { return []*cluster.Member{m} }
