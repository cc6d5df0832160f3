//go:build faults

package faults

import (
	"flag"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/register"
)

var (
	duration = flag.Duration("duration", 0, "repeat the random faults, and keep up a flood, for this long")
	seed     = flag.Uint64("seed", 1, "chooses the order of the random faults and the clients' calls")
)

// A fault happens to one member, and lasts until [ensemble.restore].
type fault struct {
	name    string
	inflict func(*ensemble, *cluster.Member)
}

var (
	terminate = fault{"SIGTERM", func(e *ensemble, m *cluster.Member) { must(e.t, m.Stop()) }}
	kill      = fault{"SIGKILL", func(e *ensemble, m *cluster.Member) { must(e.t, m.Crashed()); m.Kill() }}
	pause     = fault{"SIGSTOP", (*ensemble).pause}
	isolate   = fault{"isolated", func(e *ensemble, m *cluster.Member) { e.separate(only(m), e.Others(m)) }}
	mute      = fault{"mute", func(e *ensemble, m *cluster.Member) { e.cut(only(m), e.Others(m)) }}
	deafen    = fault{"deaf", func(e *ensemble, m *cluster.Member) { e.cut(e.Others(m), only(m)) }}
	split     = fault{"in a minority", func(e *ensemble, m *cluster.Member) {
		others := e.Others(m)
		e.separate(append(only(m), others[:len(others)/2-1]...), others[len(others)/2-1:])
	}}
	bridge = fault{"cut off from one", func(e *ensemble, m *cluster.Member) { e.separate(only(m), e.Others(m)[:1]) }}
	wipe   = fault{"wiped", func(e *ensemble, m *cluster.Member) { kill.inflict(e, m); must(e.t, m.Wipe()) }}
	rot    = fault{"damaged", func(e *ensemble, m *cluster.Member) {
		kill.inflict(e, m)
		flipBit(e.t, newest(e.t, m.DataDir(), "version-2/snapshot.*"), 40)
	}}
	blackout = fault{"isolated, and then all killed", func(e *ensemble, m *cluster.Member) {
		isolate.inflict(e, m)
		e.leaderOf(e.Others(m))
		for _, m := range e.Members {
			kill.inflict(e, m)
		}
	}}
)

// pause waits for the signal to take effect, which on a busy machine can be later than the next fault.
func (e *ensemble) pause(m *cluster.Member) {
	process, err := procfs.NewProc(m.PID())
	must(e.t, err, m.Pause())
	eventually(e.t, m.String()+" has stopped", func() bool {
		stat, err := process.Stat()
		return err == nil && stat.State == "T"
	})
}

func (e *ensemble) follower() *cluster.Member { return e.Others(e.leader())[0] }

// restore ends all faults, and waits until every member serves.
func (e *ensemble) restore() {
	e.t.Helper()
	if e.network != nil {
		e.heal()
	}
	for _, m := range e.Members {
		if must(e.t, m.Crashed()); m.Paused() {
			must(e.t, m.Resume())
		}
	}
	must(e.t, e.Start())
	e.leader()
}

func TestRandomFaultsLeaveALinearizableHistory(t *testing.T) {
	for _, voters := range []int{3, 5} {
		t.Run(strconv.Itoa(voters), func(t *testing.T) {
			const peerTimeout = 300 * time.Millisecond
			e := startBehindProxies(t, voters, cluster.Settings{
				"peerTimeout": strconv.FormatInt(peerTimeout.Milliseconds(), 10),
				"snapCount":   "500", "autopurge.purgeInterval": "1", "repairDamagedFiles": "true",
			})
			dice, history := rand.New(rand.NewPCG(*seed, uint64(voters))), e.record(2*voters)
			deck, rounds := []fault{terminate, kill, pause, isolate, mute, deafen, split, bridge, wipe, rot, blackout}, 0
			for began := time.Now(); rounds == 0 || time.Since(began) < *duration/2; rounds++ {
				for _, i := range dice.Perm(len(deck)) {
					victim, role := e.leader(), "the leader"
					if dice.IntN(4) == 0 {
						victim, role = e.Others(victim)[dice.IntN(voters-1)], "a follower"
					}
					t.Logf("%v, %s: %s", victim, role, deck[i].name)
					deck[i].inflict(e, victim)
					time.Sleep(peerTimeout/2 + time.Duration(dice.Int64N(int64(3*peerTimeout))))
					e.restore()
					history.awaitProgress()
				}
			}
			history.stop()
			e.converge()
			t.Logf("%d faults", rounds*len(deck))
			must(t, history.check())
		})
	}
}

func TestTheHistoryCheckNoticesLostWrites(t *testing.T) {
	e := start(t, 3, cluster.Options{})
	history := e.record(3)
	history.awaitProgress()
	history.stop()
	// The clients may have ended by deleting every node, which a wipe would leave as it is.
	history.insist(history.connectLast(), nodeOf(0), register.Create)
	must(t, history.check())
	for _, m := range e.Members {
		wipe.inflict(e, m)
	}
	e.restore()
	if history.check() == nil {
		t.Error("every disk was wiped, and the history passed")
	}
}
