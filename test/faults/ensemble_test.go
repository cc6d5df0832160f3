//go:build faults

package faults

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

const (
	// patience bounds every wait.
	patience = time.Minute
	// pastPeerTimeout is long enough for a member to give up on a silent one.
	pastPeerTimeout = 1500 * time.Millisecond
	longestSession  = 40 * time.Second
	shortestSession = 4 * time.Second
)

// unhurried is for tests in which no member falls silent, so that a busy machine causes no election and spoils no hand-off.
var unhurried = cluster.Options{Settings: cluster.Settings{"peerTimeout": "10000"}}

// An ensemble is a cluster of zkpeers, and the test that it belongs to.
type ensemble struct {
	*cluster.Cluster
	// network is nil if the members reach each other directly.
	*network
	t *testing.T
}

func start(t *testing.T, voters int, options cluster.Options) *ensemble {
	t.Helper()
	options.Kinds = cluster.Of(voters, cluster.ZKPeer)
	return &ensemble{Cluster: cluster.StartT(t, options), t: t}
}

func startBehindProxies(t *testing.T, voters int, settings cluster.Settings) *ensemble {
	t.Helper()
	n := newNetwork(t)
	e := start(t, voters, cluster.Options{Settings: settings, View: n.view})
	e.network = n
	return e
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func admin(m *cluster.Member) adminapi.Client { return adminapi.Client{URL: m.AdminURL()} }

// status is zero if the member does not answer.
func (e *ensemble) status(m *cluster.Member) adminapi.Status {
	ctx, cancel := context.WithTimeout(e.t.Context(), patience)
	defer cancel()
	status, _ := admin(m).Status(ctx)
	return status
}

func (e *ensemble) awaitState(m *cluster.Member, want adminapi.State) {
	e.t.Helper()
	eventually(e.t, m.String()+" is "+string(want), func() bool {
		must(e.t, m.Crashed())
		return e.status(m).State == want
	})
}

// leaderOf waits until the given members all serve under one of them.
func (e *ensemble) leaderOf(members []*cluster.Member) (leader *cluster.Member) {
	e.t.Helper()
	eventually(e.t, "the members serve under one leader", func() bool {
		leader = nil
		epoch := e.status(members[0]).Epoch
		for _, m := range members {
			must(e.t, m.Crashed())
			switch status := e.status(m); {
			case status.State != adminapi.Serving || status.Epoch != epoch:
				return false
			case status.Role == adminapi.Leader:
				leader = m
			}
		}
		return leader != nil
	})
	return leader
}

func (e *ensemble) leader() *cluster.Member {
	e.t.Helper()
	return e.leaderOf(e.Members)
}

func (e *ensemble) handOff(from, to *cluster.Member) error {
	ctx, cancel := context.WithTimeout(e.t.Context(), patience)
	defer cancel()
	return admin(from).Handoff(ctx, adminapi.Handoff{To: &to.Server.ID})
}

// forbidElections fails the test unless the present leader still leads, in the same epoch, when the test ends.
func (e *ensemble) forbidElections() (leader *cluster.Member) {
	leader = e.leader()
	before := e.status(leader)
	e.t.Cleanup(func() {
		if after, err := admin(leader).Status(context.Background()); err != nil || after.State != adminapi.Serving || after.Epoch != before.Epoch {
			e.t.Errorf("%v led epoch %d, and is now %s in epoch %d (%v)", leader, before.Epoch, after.State, after.Epoch, err)
		}
	})
	return leader
}

// converge waits until all members serve, and have the same tree at the same zxid.
func (e *ensemble) converge() {
	e.t.Helper()
	leader := e.leader()
	for _, m := range e.Others(leader) {
		eventually(e.t, m.String()+" has caught up", func() bool {
			want, wantErr := admin(leader).Digest(e.t.Context())
			got, gotErr := admin(m).Digest(e.t.Context())
			if must(e.t, wantErr, gotErr); got.Zxid == want.Zxid && got != want {
				e.t.Fatalf("%v has %+v, and the leader %+v", m, got, want)
			}
			return got == want
		})
	}
}

// awaitExit waits until a member has ended by itself, with an error that has all the given words.
func (e *ensemble) awaitExit(m *cluster.Member, words ...string) {
	e.t.Helper()
	eventually(e.t, m.String()+" gives up", func() bool { return m.Crashed() != nil })
	_, last, _ := strings.Cut(m.Log(), "zkpeer: ")
	wantWords(e.t, last, words...)
	m.Kill()
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

// A client is a session for the test's own goroutine.
type client struct {
	*zkraw.Conn
	t *testing.T
}

func (e *ensemble) dial(m *cluster.Member) client {
	e.t.Helper()
	return e.dialSession(m, zkraw.Session{Timeout: longestSession})
}

func (e *ensemble) dialSession(m *cluster.Member, session zkraw.Session) client {
	e.t.Helper()
	conn, err := zkraw.Dial(m.Addr(), session)
	must(e.t, err)
	e.t.Cleanup(func() { conn.Close() })
	return client{conn, e.t}
}

// ok sends the requests together, and returns the last reply. All must succeed.
func (c client) ok(requests ...zkraw.Request) (last zkraw.Reply) {
	c.t.Helper()
	c.send(requests...)
	for _, req := range requests {
		var err error
		if last, err = c.Receive(); err != nil || last.Err != zkraw.OK {
			c.t.Fatalf("opcode %d: code %d, %v", req.Op, last.Err, err)
		}
	}
	return last
}

func (c client) send(requests ...zkraw.Request) {
	c.t.Helper()
	for _, req := range requests {
		c.Queue(req)
	}
	must(c.t, c.Flush())
}

// latest reads a node as of now.
func (c client) latest(path string) zkraw.Reply {
	c.t.Helper()
	return c.ok(zkraw.Path(zkraw.OpSync, path), zkraw.Get(zkraw.OpGetData, path, false))
}

func create(path string) zkraw.Request { return zkraw.Create(path, nil, zkraw.Persistent) }

func set(path string, data []byte) zkraw.Request { return zkraw.SetData(path, data, zkraw.AnyVersion) }

func watchAllUnder(path string) zkraw.Request {
	const recursive = 1
	return zkraw.PathInt(zkraw.OpAddWatch, path, recursive)
}

var ping = zkraw.Request{Op: zkraw.OpPing}
