//go:build faults

package faults

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

func TestClientsOfOtherMembersDoNotNoticeTheLeaderGo(t *testing.T) {
	for _, f := range []fault{terminate, kill, pause, isolate, mute, deafen} {
		t.Run(f.name, func(t *testing.T) {
			e := startBehindProxies(t, 3, nil)
			leader, clients := e.leader(), e.witness(0)
			clients.excuse(leader)
			f.inflict(e, leader)
			e.leaderOf(e.Others(leader))
			clients.awaitProgress()
			e.restore()
			clients.finish()
			e.converge()
		})
	}
}

func TestClientsDoNotNoticeElectionsBackToBack(t *testing.T) {
	for _, f := range []fault{terminate, kill, pause} {
		t.Run(f.name, func(t *testing.T) {
			e := start(t, 5, cluster.Options{})
			first, clients := e.leader(), e.witness(0)
			clients.excuse(first)
			f.inflict(e, first)
			var second *cluster.Member
			eventually(t, "a member claims to lead, whether or not it serves yet", func() bool {
				others := e.Others(first)
				if i := slices.IndexFunc(others, func(m *cluster.Member) bool { return e.status(m).Role == adminapi.Leader }); i >= 0 {
					second = others[i]
				}
				return second != nil
			})
			clients.excuse(second)
			f.inflict(e, second)
			clients.finish()
		})
	}
}

func TestHandOffsDropNobody(t *testing.T) {
	e := start(t, 3, unhurried)
	leader, clients := e.leader(), e.witness(0)
	for i := range 20 {
		next := e.Others(leader)[i%2]
		must(t, e.handOff(leader, next))
		if leader = e.leader(); leader != next {
			t.Fatalf("%v leads, and not %v", leader, next)
		}
	}
	clients.finish()
	e.converge()
}

func TestAnAbandonedHandOffDropsNobodyElse(t *testing.T) {
	for _, f := range []fault{pause, isolate, mute} { // A mute successor logs the hand-off's last transaction, and nobody hears of it.
		t.Run(f.name, func(t *testing.T) {
			e := startBehindProxies(t, 3, nil)
			leader, clients := e.leader(), e.witness(0)
			successor := e.Others(leader)[0]
			clients.excuse(successor)
			f.inflict(e, successor)
			if err := e.handOff(leader, successor); err == nil {
				t.Error("the hand-off reported success")
			}
			clients.awaitProgress()
			e.restore()
			clients.finish()
			e.converge()
		})
	}
}

func TestAWriteOnAnAbandonedConnectionNeverOvertakesItsClient(t *testing.T) {
	for name, held := range map[string]bool{"late on the old link": false, "held through an election": true} {
		t.Run(name, func(t *testing.T) {
			e := startBehindProxies(t, 3, nil)
			followers := e.Others(e.leader())
			old := e.dial(followers[0])
			old.ok(create("/node"))
			isolate.inflict(e, followers[0])
			old.send(set("/node", []byte("abandoned")))
			moved := e.dialSession(followers[1], old.Session)
			moved.ok(set("/node", []byte("newer")))
			if held {
				e.awaitState(followers[0], adminapi.Electing)
				must(t, e.handOff(e.leaderOf(e.Others(followers[0])), followers[1])) // The new leader never saw the session move.
			}
			e.heal()
			wantClosedUnanswered(t, old)
			e.converge()
			if got := moved.latest("/node"); string(got.Data) != "newer" || got.Stat.Version != 1 {
				t.Errorf("the node holds %q at version %d", got.Data, got.Stat.Version)
			}
		})
	}
}

func wantClosedUnanswered(t *testing.T, c client) {
	t.Helper()
	if reply, err := c.Receive(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the connection should have closed, and gave %+v, %v", reply, err)
	}
}

func TestAFlappingFollowerCausesNoElection(t *testing.T) {
	for _, id := range []int{1, 3} { // The lowest ID asks to be dialled, and the highest dials and wins ties.
		e := startBehindProxies(t, 3, nil)
		flapper := e.Members[id-1]
		eventually(t, "member 2 leads", func() bool {
			leader := e.leader()
			return leader == e.Members[1] || e.handOff(leader, e.Members[1]) == nil
		})
		leader, clients := e.forbidElections(), e.witness(20*time.Millisecond)
		clients.excuse(flapper)
		for _, f := range []fault{mute, deafen, pause, {inflict: func(e *ensemble, m *cluster.Member) { e.cut(only(leader), only(m)) }}} {
			f.inflict(e, flapper)
			time.Sleep(pastPeerTimeout)
			clients.awaitProgress()
			e.restore()
		}
		for i := range 10 {
			kill.inflict(e, flapper)
			must(t, flapper.Start())
			time.Sleep(time.Duration(i) * 10 * time.Millisecond) // It dies at each stage of joining.
		}
		clients.finish()
		e.converge()
	}
}

func TestAMemberWithoutAQuorumLetsItsClientsGo(t *testing.T) {
	for role, pick := range map[string]func(*ensemble) *cluster.Member{"leader": (*ensemble).leader, "follower": (*ensemble).follower} {
		t.Run(role, func(t *testing.T) {
			e := startBehindProxies(t, 3, nil)
			m := pick(e)
			c := e.dialSession(m, zkraw.Session{Timeout: 12 * time.Second})
			c.ok(zkraw.Create("/lock", nil, zkraw.Ephemeral))
			isolate.inflict(e, m)
			cut, answered := time.Now(), time.Now()
			for _, err := c.Do(ping); err == nil; _, err = c.Do(ping) {
				if answered = time.Now(); answered.Sub(cut) > patience {
					t.Fatal("it keeps answering")
				}
				time.Sleep(20 * time.Millisecond)
			}
			t.Logf("the last ping was answered %v after the cut, and the connection closed after %v", answered.Sub(cut), time.Since(cut))
			e.dialSession(e.leaderOf(e.Others(m)), c.Session).latest("/lock") // There was time to move.
		})
	}
}
