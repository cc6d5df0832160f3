// Package peer runs a ZooKeeper server: one member of an ensemble, or a standalone one.
//
//	cfg, err := peer.Load("zoo.cfg", nil, log)
//	…
//	err = peer.Run(ctx, cfg)
package peer

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkensemble/zkensemble/peer/internal/admin"
	"github.com/zkensemble/zkensemble/peer/internal/auth"
	"github.com/zkensemble/zkensemble/peer/internal/clientconn"
	"github.com/zkensemble/zkensemble/peer/internal/engine"
	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/transport"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// member is the parts of a running server, wired together.
type member struct {
	cfg     Config
	secrets secrets
	guards  auth.Guards
	admin   *admin.Server
	// loaded is closed once the history is in memory, and the parts below may be used.
	loaded       chan struct{}
	lastSnapshot atomic.Pointer[savedSnapshot]

	engine    *engine.Engine
	transport *transport.Transport
	clients   *clientconn.Server

	clientPort, securePort, quorumPort, electionPort *netio.Port
}

// Run serves until ctx ends, and then returns nil: a leader first hands its leadership to another member.
// It returns an error if the member cannot start, or cannot write to its disk.
func Run(ctx context.Context, cfg Config) error {
	secrets, err := readSecrets(&cfg.Config)
	if err != nil {
		return err
	}
	if cfg.Listen == nil {
		cfg.Listen = netio.Listen
	}
	guards, err := auth.Open(&cfg.Config, string(secrets.ensembleID), cfg.Log)
	if err != nil {
		return err
	}
	m := &member{cfg: cfg, secrets: secrets, guards: guards, loaded: make(chan struct{})}
	m.admin = admin.New(m, admin.Options{Config: cfg.Config, Ensemble: string(secrets.ensembleID), Credentials: guards.Admin})
	// The parts outlive ctx, since a hand-off needs them all.
	alive, finish := context.WithCancel(context.WithoutCancel(ctx))
	defer finish()
	parts, alive := errgroup.WithContext(alive)
	parts.Go(func() error { return m.serveAdmin(alive) })
	parts.Go(func() error {
		defer finish()
		return m.serve(alive, ctx)
	})
	return parts.Wait()
}

func (m *member) serve(alive, wanted context.Context) (err error) {
	if err := m.cfg.Recovery.Enter(&m.cfg.Config, string(m.secrets.ensembleID), time.Now(), m.cfg.Log); err != nil {
		return err
	}
	files, found, err := m.openStore(m.newReplica)
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := files.Close(); err == nil {
			err = closeErr
		}
	}()
	m.newPorts()
	// A member that says it serves must already take connections.
	for _, port := range []*netio.Port{m.clientPort, m.securePort} {
		defer port.Close()
		if err := port.Open(wanted); err != nil {
			return err
		}
	}
	// The others answer its first words by dialling it, and would pause if they were refused.
	for _, port := range []*netio.Port{m.electionPort, m.quorumPort} {
		defer port.Close()
		port.TryOpen(wanted)
	}
	m.engine.Step(func(r *replica.Replica) { r.Start(found) })
	close(m.loaded)
	m.cfg.Log.Info("Started", "id", m.cfg.Self.ID, "clients", m.cfg.ClientAddr, "empty", found.Empty)
	defer m.transport.Close()

	parts, alive := errgroup.WithContext(alive)
	parts.Go(func() error {
		return m.engine.RunDisk(alive, engine.Files{
			Store: files, SaveMembership: m.saveMembership, Purge: m.cfg.PurgeInterval > 0, Saved: m.noteSnapshot, Log: m.cfg.Log,
		})
	})
	parts.Go(func() error { return m.clientPort.Serve(alive, m.clients.Serve) })
	parts.Go(func() error { return m.securePort.Serve(alive, m.clients.ServeSecure) })
	parts.Go(func() error {
		m.clients.WatchUsers(alive, m.cfg.TickTime)
		return nil
	})
	parts.Go(func() error { return m.quorumPort.Serve(alive, m.transport.ServeLearner) })
	parts.Go(func() error { return m.electionPort.Serve(alive, m.transport.ServeElection) })
	parts.Go(func() error {
		defer context.AfterFunc(wanted, func() {
			m.clients.PostponeGoodbyes()
			m.engine.Step((*replica.Replica).Stop)
		})()
		failure := m.engine.RunClock(alive)
		m.engine.Step((*replica.Replica).Halt)
		m.transport.Close()
		if failure != nil || alive.Err() != nil {
			return failure
		}
		m.clients.SayGoodbyes()
		return errStopped
	})
	if err := parts.Wait(); !errors.Is(err, errStopped) {
		return err
	}
	return nil
}

var errStopped = errors.New("stopped")

// stamp is the ensemble's name on volumes and between members. Certificates keep its id through a recovery.
func (m *member) stamp() string { return m.cfg.Recovery.Stamp(string(m.secrets.ensembleID)) }

// maxPacket allows for the largest transaction or request, and the identities that a request carries.
func (m *member) maxPacket() int { return 2*m.cfg.MaxBuffer + 2*replica.MaxIdentityBytes }

func (m *member) newReplica() (r *replica.Replica) {
	cfg, ensemble := &m.cfg, m.stamp()
	var listed []quorum.Member
	if cfg.ListedMembers != nil {
		listed = cfg.ListedMembers.Members()
	}
	m.engine = engine.New(func(e *engine.Engine, now replica.Time) *replica.Replica {
		m.transport = transport.New(transport.Config{
			Self: cfg.Self, Ensemble: ensemble, Listed: listed, PeerTimeout: cfg.PeerTimeout, MaxPacket: m.maxPacket(),
			Moved: m.movePorts, Auth: m.guards.Members, Log: cfg.Log,
		}, e)
		r = replica.New(replica.Config{
			Config: cfg.Config, Ensemble: ensemble, Secret: m.secrets.ensembleSecret, Window: replica.DefaultWindow, Log: cfg.Log,
		}, m.transport, now)
		return r
	})
	return r
}

func (m *member) newPorts() {
	cfg := &m.cfg
	m.clients = clientconn.New(clientconn.Config{
		MaxFrame: cfg.MaxBuffer, MaxConns: cfg.MaxCnxns, MaxConnsPerHost: cfg.MaxClientCnxns,
		Admin: m.admin, Auth: m.guards.Clients, Log: cfg.Log,
	}, m.engine)
	m.clientPort = netio.NewPort("client", cfg.ClientAddr, cfg.Listen, cfg.Log)
	m.securePort = netio.NewPort("secure client", cfg.SecureClientAddr, cfg.Listen, cfg.Log)
	m.quorumPort = netio.NewPort("quorum", "", cfg.Listen, cfg.Log)
	m.electionPort = netio.NewPort("election", "", cfg.Listen, cfg.Log)
	if cfg.Members != nil {
		m.movePorts(cfg.Self)
	}
}

// movePorts listens where this member's server line says.
func (m *member) movePorts(self quorum.Member) {
	host := self.Host
	if m.listensEverywhere() {
		host = ""
	}
	m.quorumPort.Move(net.JoinHostPort(host, strconv.Itoa(self.QuorumPort)))
	m.electionPort.Move(net.JoinHostPort(host, strconv.Itoa(self.ElectionPort)))
	if self.ClientAddr() != "" && self.ClientAddr() != m.cfg.Self.ClientAddr() {
		m.clientPort.Move(self.ClientAddr())
	} else {
		m.clientPort.Move(m.cfg.ClientAddr)
	}
}

// listensEverywhere also holds if zoo.cfg lists this member as a wildcard, whatever name the others know it by.
func (m *member) listensEverywhere() bool {
	listed := m.cfg.Self
	if m.cfg.ListedMembers != nil {
		listed, _ = m.cfg.ListedMembers.Member(listed.ID)
	}
	return m.cfg.QuorumListenOnAllIPs || quorum.IsWildcard(listed.Host)
}
