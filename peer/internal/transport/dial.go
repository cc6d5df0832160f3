package transport

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/zab"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const (
	// redialLeader is short because Apache opens its quorum port only once it leads.
	redialLeader = 25 * time.Millisecond
	// maxMisses makes a name's longest head start more than a dial may take.
	maxMisses = 5
)

// Dial returns a link to a leader, and keeps trying to connect it until it is closed.
//
// A member can be elected while its name does not resolve, or leads to the address that it had before a restart.
// So after a head start for the name, the host at the other end of its election connection is tried too.
func (t *Transport) Dial(leader quorum.ServerID, addr string) zab.Link {
	d := &dialing{Transport: t, leader: leader, link: t.newLink()}
	d.ctx, d.finish = context.WithCancel(d.link.ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.start(func() { d.carryFirst(addr) })
	if r := t.remotes[leader]; r != nil && r.conn != nil {
		_, port, _ := net.SplitHostPort(addr)
		if direct := net.JoinHostPort(r.host, port); direct != addr {
			t.start(func() { d.detour(r, direct) })
		}
	}
	return d.link
}

// dialing is a race to connect one link.
type dialing struct {
	*Transport
	leader quorum.ServerID
	link   *conn
	ctx    context.Context // It ends with the race.
	finish context.CancelFunc
	won    atomic.Bool
}

// detour gives the name longer each time that no zkpeer has led at addr, which may be that of a proxy or a NAT.
func (d *dialing) detour(r *remote, addr string) {
	netio.Sleep(d.ctx, d.cfg.PeerTimeout/4<<min(r.misses.Load(), maxMisses))
	switch carried := d.carryFirst(addr); {
	case !carried:
	case d.link.watching:
		r.misses.Store(0)
	default:
		r.misses.Add(1)
	}
}

// carryFirst keeps dialling addr. If that wins the race, it carries the link to its end and returns true.
func (d *dialing) carryFirst(addr string) bool {
	for began := time.Now(); d.ctx.Err() == nil; netio.Sleep(d.ctx, redialLeader) {
		o, err := d.connect(d.ctx, d.leader, addr, nil)
		switch {
		case err != nil && d.ctx.Err() == nil && time.Since(began) > d.cfg.PeerTimeout:
			d.report("Cannot reach the leader's quorum port", "id", d.leader, "address", addr, "cause", err.Error())
			began = time.Now()
		case err != nil:
		case d.won.Swap(true):
			o.socket.Close()
		default:
			d.finish()
			d.carry(d.link, o, &linkReader{toLeader: true})
			return true
		}
	}
	return false
}
