// Package peertest runs a real ZooKeeper ensemble inside a Go test.
//
//	ensemble := peertest.Start(t, 3)
//	conn, _, err := zk.Connect(ensemble.Addrs(), 10*time.Second)
package peertest

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const (
	patience  = 30 * time.Second
	pollEvery = 2 * time.Millisecond
	// peerTimeout keeps a busy machine from causing elections. A member that is stopped is missed at once.
	peerTimeout = 10 * time.Second
)

// Ensemble is some members on loopback ports, with their files in the test's temporary directory.
type Ensemble struct {
	t       testing.TB
	members []*Member
}

// Member is one server of an [Ensemble]. Its methods are for the test's own goroutine.
type Member struct {
	// Config may be changed while the member is stopped.
	Config peer.Config

	t    testing.TB
	stop func()
}

// Start returns an ensemble of the given number of voters once all of them serve. It is stopped when the test ends.
// Each option may change each member's configuration.
func Start(t testing.TB, voters int, options ...func(*peer.Config)) *Ensemble {
	t.Helper()
	log := logr.FromSlogHandler(slog.NewTextHandler(t.Output(), nil))
	configs, err := peer.Local(t.Context(), t.TempDir(), make([]int, voters), log)
	if err != nil {
		t.Fatalf("configure an ensemble: %v", err)
	}
	e := &Ensemble{t: t}
	for i := range configs {
		if err := keepPorts(t, &configs[i]); err != nil {
			t.Fatalf("reserve a member's ports: %v", err)
		}
	}
	for _, cfg := range configs {
		cfg.PeerTimeout = peerTimeout
		for _, option := range options {
			option(&cfg)
		}
		m := &Member{Config: cfg, t: t}
		e.members = append(e.members, m)
		m.Start()
		t.Cleanup(m.Stop)
	}
	e.Leader()
	return e
}

// Members returns the members in order of ID.
func (e *Ensemble) Members() []*Member { return e.members }

// Addrs returns the members' client addresses.
func (e *Ensemble) Addrs() []string {
	addrs := make([]string, len(e.members))
	for i, m := range e.members {
		addrs[i] = m.Addr()
	}
	return addrs
}

// Leader waits until every running member serves under the same leader, and returns that.
func (e *Ensemble) Leader() *Member {
	e.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(pollEvery) {
		if leader := e.agreedLeader(); leader != nil {
			return leader
		}
	}
	e.t.Fatalf("the ensemble did not agree on a leader within %v", patience)
	return nil
}

// Followers returns the running members other than the [Ensemble.Leader].
func (e *Ensemble) Followers() (followers []*Member) {
	e.t.Helper()
	leader := e.Leader()
	for _, m := range e.members {
		if m != leader && m.stop != nil {
			followers = append(followers, m)
		}
	}
	return followers
}

func (e *Ensemble) agreedLeader() (leader *Member) {
	epochs := map[adminapi.Epoch]bool{}
	for _, m := range e.members {
		if m.stop == nil {
			continue
		}
		status, err := m.Admin().Status(e.t.Context())
		if err != nil || status.State != adminapi.Serving {
			return nil
		}
		if epochs[status.Epoch] = true; status.Role == adminapi.Leader {
			leader = m
		}
	}
	if len(epochs) != 1 {
		return nil
	}
	return leader
}

// ID returns the member's myid.
func (m *Member) ID() quorum.ServerID { return m.Config.Self.ID }

// Addr returns the address at which the member takes clients.
func (m *Member) Addr() string { return m.Config.ClientAddr }

// Admin returns a client for the member's admin API.
func (m *Member) Admin() adminapi.Client {
	return adminapi.Client{URL: "http://" + m.Config.Admin.Addr}
}

// Start runs a stopped member again, on the same ports and files. It does not wait for the member to serve.
func (m *Member) Start() {
	if m.stop != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	done, cfg := make(chan struct{}), m.Config
	go func() {
		defer close(done)
		if err := peer.Run(ctx, cfg); err != nil {
			m.t.Errorf("member %d failed: %v", cfg.Self.ID, err)
		}
	}()
	m.stop = func() {
		cancel()
		<-done
	}
}

// Stop stops the member as SIGTERM would, and waits for it.
func (m *Member) Stop() {
	if m.stop != nil {
		m.stop()
		m.stop = nil
	}
}
