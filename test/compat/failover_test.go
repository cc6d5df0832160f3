//go:build compat

package compat

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// Each client writes without a pause and checks every version and watch event. It answers a line on its input
// with "steady" after fifty more writes, and prints any change of connection state.
func TestClientsOfAFollowerDoNotNoticeAnElection(t *testing.T) {
	onlyOurs(t)
	t.Parallel()
	c := startOurs(t, cluster.Settings{"peerTimeout": defaultPeerTimeout})
	for _, tt := range []struct {
		signal string
		send   func(*cluster.Member) error
	}{
		{"SIGTERM", (*cluster.Member).Stop},
		{"SIGKILL", kill},
		{"SIGSTOP", (*cluster.Member).Pause},
	} {
		leader := c.Leader(t)
		t.Run(tt.signal, func(t *testing.T) {
			var clients []*steadyClient
			for _, m := range c.Others(leader) { // One of them is the next leader.
				clients = append(clients,
					launchSteady(t, java(t, "java", "testdata/Steady.java", m.Addr())),
					launchSteady(t, python("testdata/steady.py", m.Addr())))
			}
			for _, client := range clients {
				client.awaitWrites(t)
			}
			check(t, tt.send(leader))
			c.Leader(t)
			for _, client := range clients {
				client.awaitWrites(t)
				if out := client.output(); strings.Count(out, "state ") != 1 {
					t.Errorf("a client noticed:\n%s", out)
				}
			}
		})
		leader.Kill()
		check(t, leader.Start())
	}
}

func kill(m *cluster.Member) error { m.Kill(); return nil }

// Member 1 leads and then goes, and the client is on a zkpeer. Nothing is in flight, so member 3 wins an open election.
func TestWithApacheAConnectionOutlastsAnElectionOnlyBetweenZKPeerLeaders(t *testing.T) {
	onlyOurs(t)
	t.Parallel()
	for _, tt := range []struct {
		name  string
		kinds []cluster.Kind
		end   func(*cluster.Member) error
		kept  bool
	}{
		{"Apache only follows", []cluster.Kind{ours, apache, ours}, kill, true},
		{"a hand-off passes Apache over", []cluster.Kind{ours, ours, apache}, (*cluster.Member).Stop, true},
		{"Apache wins", []cluster.Kind{ours, ours, apache}, kill, false},
		{"Apache led", []cluster.Kind{apache, ours, ours}, kill, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			const timeout = 4 * time.Minute // A hold would outlast the wait for a reply.
			c := start(t, cluster.Settings{"maxSessionTimeout": "240000"}, tt.kinds...)
			leader, m := c.Members[0], c.Members[1]
			if m.Kind() != ours {
				m = c.Members[2]
			}
			elect(t, c, leader)
			check(t, m.Stop()) // The zkpeer joins last, so that Apache is the first that a hand-off would find.
			check(t, m.Start())
			if c.Leader(t) != leader {
				t.Fatalf("%v no longer leads", leader)
			}
			s := resume(t, m, zkraw.Session{Timeout: timeout})
			s.ok(zkraw.Create("/held", nil, zkraw.Ephemeral))
			s.ok(zkraw.Get(zkraw.OpGetData, "/held", true))
			converged(t, c)

			check(t, tt.end(leader))
			set := zkraw.SetData("/held", nil, 0)
			reply, err := s.Do(set)
			switch events := s.Events(); {
			case tt.kept && (err != nil || reply.Err != zkraw.OK || len(events) != 1):
				t.Fatalf("got code %d and %d events, %v", reply.Err, len(events), err)
			case !tt.kept && (err == nil || os.IsTimeout(err)):
				t.Fatalf("the connection should have closed, and gave code %d, %v", reply.Err, err)
			case !tt.kept:
				resume(t, m, s.Session).ok(set) // The session lives, and the first write took no effect.
			}
			converged(t, c)
		})
	}
}

// When it wakes, the old leader still believes that it leads, and has a write waiting that its successor has made impossible.
func TestAMixedEnsembleOutlivesAFrozenLeader(t *testing.T) {
	t.Parallel()
	for _, kind := range []cluster.Kind{ours, apache} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			c := start(t, cluster.Settings{"syncLimit": "2", "peerTimeout": defaultPeerTimeout}, ours, apache, kind)
			frozen := c.Members[2]
			elect(t, c, frozen)
			load := startLoad(t, c)
			load.awaitProgress(t)
			late := connect(t, frozen)

			check(t, frozen.Pause())
			late.Queue(zkraw.Create("/contested", []byte("late"), zkraw.Persistent))
			check(t, late.Flush())
			connect(t, c.Leader(t)).ok(zkraw.Create("/contested", []byte("first"), zkraw.Persistent))

			check(t, frozen.Resume())
			if reply, err := late.Receive(); !hungUp(err) && reply.Err != zkraw.NodeExists {
				t.Errorf("the late write got code %d, %v", reply.Err, err)
			}
			c.Leader(t)
			load.awaitProgress(t)
			load.stop()
			tree := converged(t, c)
			load.verify(t, tree)
			wantText(t, tree["/contested"], `data "first"`)
		})
	}
}

type steadyClient struct {
	*program
	input io.Writer
	asked int
}

func launchSteady(t *testing.T, cmd *exec.Cmd) *steadyClient {
	t.Helper()
	input, err := cmd.StdinPipe()
	check(t, err)
	return &steadyClient{program: launch(t, cmd), input: input}
}

func (c *steadyClient) awaitWrites(t *testing.T) {
	t.Helper()
	_, _ = io.WriteString(c.input, "\n") // If it has died, await shows why.
	c.asked++
	c.await(t, "steady\n", c.asked)
}
