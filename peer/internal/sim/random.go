package sim

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// longestRecovery allows for a connection to a vanished host to end, and then for an election.
const longestRecovery = vanishTime + 3*peerTimeout

// Run plays the run that a seed stands for, and returns the first promise that it broke. trace may be nil.
//
// Most runs hurt the ensemble with overlapping faults, heal it, and demand progress. One in eight has single faults
// at leisure, and demands that no client of another member notices them.
func Run(seed uint64, trace io.Writer) (Stats, error) {
	w := newWorld(seed, trace)
	return w.stats, w.play(func() {
		if seed%8 == 0 {
			w.playGently()
		} else {
			w.playRoughly()
		}
		w.demandProgress()
		w.stats["simulated seconds"] += int(w.now.Seconds())
	})
}

// assemble draws an ensemble with the given number of voters, and starts it.
func (w *world) assemble(voters int) {
	var words []string
	for id := 1; id <= voters; id++ {
		words = append(words, fmt.Sprint(id))
	}
	w.stats[fmt.Sprint("ensemble: voters ", voters)]++
	if w.oneIn(4) {
		w.stats["ensemble: observer"]++
		words = append(words, fmt.Sprint(voters+1, ":observer"))
	}
	if voters >= 3 && w.oneIn(6) {
		w.stats["ensemble: groups and weights"]++
		words = append(words, w.drawGroups(voters)...)
	} else {
		w.reconfigurable = w.oneIn(2)
	}
	w.ledger.members = w.parseMembers(words)
	w.note("", "members %s, with a latency of %v and a disk time of %v", strings.Join(words, " "), w.latency, w.diskTime)
	w.note("", "window=%d snapCount=%d epochLength=%d reconfigurable=%v readOnlyMode=%v",
		w.window, w.snapCount, w.epochLength, w.reconfigurable, w.readOnlyMode)
	for _, m := range w.machines {
		w.after(w.upTo(20*w.latency), func() { w.start(m) })
	}
}

func (w *world) drawGroups(voters int) (lines []string) {
	groups := make([][]string, pick(w, 1, 1, 2, 3, 3))
	for i := range voters {
		groups[i%len(groups)] = append(groups[i%len(groups)], fmt.Sprint(i+1))
		if i > 0 {
			lines = append(lines, fmt.Sprintf("weight.%d=%d", i+1, pick(w, 0, 1, 1, 1, 2)))
		}
	}
	for i, ids := range groups {
		lines = append(lines, fmt.Sprintf("group.%d=%s", i+1, strings.Join(ids, ":")))
	}
	return lines
}

func (w *world) addClients(timeouts ...time.Duration) {
	for i := range 3 {
		c := w.newClient(string(rune('A'+i)), pick(w, timeouts...))
		c.roams, c.restartsXids = true, w.oneIn(2)
		c.roam()
		c.work(600 * time.Millisecond)
	}
}

// stir has requests in flight when the next fault strikes.
func (w *world) stir() {
	for _, c := range w.clients {
		c.burst()
	}
	w.runFor(w.upTo(4*w.latency + w.diskTime))
}

func (w *world) playRoughly() {
	w.erratic, w.readOnlyMode = true, w.oneIn(6)
	w.window, w.snapCount = pick(w, 100, 600, 3000, replica.DefaultWindow), pick(w, 8, 30, 1000)
	w.latency = pick(w, 200*time.Microsecond, 2*time.Millisecond, 10*time.Millisecond)
	w.diskTime = pick(w, 200*time.Microsecond, 2*time.Millisecond, 20*time.Millisecond)
	if w.oneIn(10) {
		w.epochLength = pick[uint32](w, 12, 40)
	}
	w.assemble(pick(w, 1, 2, 3, 3, 3, 3, 3, 3, 3, 4, 5, 5, 5, 6, 7))
	if w.oneIn(8) {
		w.do("pose " + w.someMachines(2))
	}
	w.addClients(1500*time.Millisecond, 3*time.Second, 8*time.Second)
	if !w.oneIn(8) {
		w.runUntil(time.Second, w.allAttached)
	}
	// A run has only some kinds of fault, so that those come often enough to combine.
	kinds := make([]func(*world), 2+w.rand.IntN(5))
	for i := range kinds {
		kinds[i] = pick(w, faults...)
	}
	for range 4 + w.rand.IntN(10) {
		w.stir()
		pick(w, kinds...)(w)
		w.runFor(w.upTo(pick(w, 10*w.latency, 40*(w.latency+w.diskTime), 1500*time.Millisecond)))
	}
}

func (w *world) allAttached() bool {
	return !slices.ContainsFunc(w.clients, func(c *client) bool { return !c.attached || c.socket.far.closed })
}

func (w *world) allServing() bool {
	leader := w.leader()
	return leader != nil && !slices.ContainsFunc(w.ledger.members.Members(), func(listed quorum.Member) bool {
		m := w.machineOf(listed.ID).member
		return !m.serves() || m.status.Epoch != leader.status.Epoch
	})
}

func (w *world) demand(what string, done func() bool) {
	if !w.runUntil(patience, done) {
		w.fail(progress, "%s has not happened within %v", what, patience)
	}
}

// calm ends every fault.
func (w *world) calm() {
	w.triggers = nil
	w.do("heal")
	for _, m := range w.machines {
		m.fault, m.stalled = nil, false
		w.doToMachine("resume", m)
		w.start(m)
	}
}

// demandProgress requires that every member serves, every client can write, only the sessions in use remain,
// all members end with the history's tree, and the clients' calls were linearizable.
func (w *world) demandProgress() {
	w.calm()
	calmAt := w.now
	w.demand("service by every member", w.allServing)
	if w.now-calmAt > longestRecovery {
		w.fail(progress, "it took %v for every member to serve", w.now-calmAt)
	}
	w.demand("a write by every client", func() bool {
		done := true
		for _, c := range w.clients {
			if c.resting = true; c.wroteAt <= calmAt {
				if done = false; c.attached && len(c.waiting) == 0 {
					c.send(wire.Operation{Op: wire.OpDelete, Path: workloadPaths[0], Version: wire.AnyVersion})
				}
			}
		}
		return done
	})
	w.demand("the end of the abandoned sessions", func() bool {
		return !slices.ContainsFunc(w.ledger.open, func(s *session) bool {
			return !slices.ContainsFunc(w.clients, func(c *client) bool { return c.session == s })
		})
	})
	w.demand("agreement on the last transaction", func() bool {
		return w.allServing() && !slices.ContainsFunc(w.ledger.members.Members(), func(m quorum.Member) bool {
			return w.machineOf(m.ID).member.applied != w.ledger.last
		})
	})
	for _, m := range w.ledger.members.Members() {
		w.ledger.compare(w.machineOf(m.ID).member)
	}
	w.checkLinearizable()
}
