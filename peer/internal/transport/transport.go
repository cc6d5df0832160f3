// Package transport connects a member to the others: the quorum connection manager, which keeps one election
// connection to each, and the links between a leader and its learners.
package transport

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"

	"github.com/zkensemble/zkensemble/peer/internal/auth"
	"github.com/zkensemble/zkensemble/peer/internal/engine"
	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// openingTimeouts is how many peer timeouts a dial, or the first message after one, may take.
// So may the handshakes of TLS and SASL together.
const openingTimeouts = 5

// Config is what the transport needs to know.
type Config struct {
	Self     quorum.Member
	Ensemble string
	// Listed are zoo.cfg's members, whose hosts stand in for wildcards in a membership that is learned.
	Listed      []quorum.Member
	PeerTimeout time.Duration
	// MaxPacket bounds a packet on a learner link.
	MaxPacket int
	// Moved is called, and must not block, when the membership gives this member a new line.
	Moved func(self quorum.Member)
	Auth  *auth.Members
	Log   logr.Logger
}

// Transport implements replica.Network.
type Transport struct {
	cfg     Config
	engine  *engine.Engine
	ctx     context.Context // The replica starts goroutines through methods that have no context.
	stop    context.CancelFunc
	running sync.WaitGroup
	// complain limits the rate at which misconfigured peers, which keep trying, are reported.
	complain rate.Sometimes

	mu      sync.Mutex
	self    quorum.Member
	remotes map[quorum.ServerID]*remote
	// hosts has the last real host known for each member. A member may list itself as a wildcard.
	hosts map[quorum.ServerID]string
	// members is the membership, against which certificates are checked. Unlike hosts, no caller's address gets into it.
	members []quorum.Member
}

// New returns a transport that connects to nobody until it is told the members.
func New(cfg Config, e *engine.Engine) *Transport {
	t := &Transport{
		cfg: cfg, engine: e, self: cfg.Self, complain: rate.Sometimes{First: 3, Interval: time.Minute},
		remotes: map[quorum.ServerID]*remote{}, hosts: map[quorum.ServerID]string{},
	}
	t.ctx, t.stop = context.WithCancel(context.Background())
	for _, m := range cfg.Listed {
		t.noteHost(m.ID, m.Host)
	}
	return t
}

// Close ends every connection that the transport opened, and waits for their goroutines.
func (t *Transport) Close() {
	t.mu.Lock()
	t.stop()
	t.mu.Unlock()
	t.running.Wait()
}

// SetMembers keeps election connections to the given members. Observers need none to each other.
func (t *Transport) SetMembers(members []quorum.Member) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.members = members
	for _, m := range members {
		if m.ID == t.self.ID && m != t.self {
			t.self = m
			t.cfg.Moved(m)
		}
	}
	for _, r := range t.remotes {
		r.listed = false
	}
	for _, m := range members {
		t.noteHost(m.ID, m.Host)
		if m.ID != t.self.ID && (m.Role == quorum.Participant || t.self.Role == quorum.Participant) {
			r := t.remote(m.ID)
			r.listed, r.addr = true, m.ElectionAddr()
		}
	}
}

// Notify sends a notification, if there is a connection.
func (t *Transport) Notify(to quorum.ServerID, n wire.Notification) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.remotes[to]; r != nil && r.conn != nil {
		r.conn.Send(n.Append(nil))
	}
}

func (t *Transport) noteHost(id quorum.ServerID, host string) {
	if host != "" && !quorum.IsWildcard(host) {
		t.hosts[id] = host
	}
}

// dial resolves the name anew each time, since a pod's address changes.
func (t *Transport) dial(ctx context.Context, id quorum.ServerID, addr string) (net.Conn, error) {
	if host, port, _ := net.SplitHostPort(addr); quorum.IsWildcard(host) {
		t.mu.Lock()
		host = t.hosts[id]
		t.mu.Unlock()
		addr = net.JoinHostPort(host, port) // With no host this dials the local machine, as Apache would.
	}
	dialer := net.Dialer{Timeout: t.openingTimeout()}
	socket, err := dialer.DialContext(ctx, "tcp", addr)
	return netio.Quicken(socket), err
}

func (t *Transport) report(message string, keysAndValues ...any) {
	t.complain.Do(func() { t.cfg.Log.Info(message, keysAndValues...) })
}

// start runs f on a goroutine unless the transport has closed. The caller holds mu.
func (t *Transport) start(f func()) {
	if t.ctx.Err() == nil {
		t.running.Go(f)
	}
}
