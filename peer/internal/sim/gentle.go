package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/quorum"
)

// briskElection is less than any timer of the election or the hand-off, so one that is this quick has waited for none.
const briskElection = 190 * time.Millisecond

// playGently has one member at a time fail, or hand off, in an ensemble that can spare it.
func (w *world) playGently() {
	w.erratic, w.latency = true, pick(w, 200*time.Microsecond, 2*time.Millisecond)
	w.assemble(pick(w, 3, 3, 5))
	w.addClients(10 * time.Second)
	for range 3 {
		w.demand("a settled ensemble", func() bool { return w.allServing() && w.allAttached() && w.fullyConnected() })
		w.stir()
		verb, victim := pick(w, "handoff", "stop", "kill", "crash", "pause", "isolate", "deafen", "mute", "flap"), w.victim()
		if leader := w.leader().machine; verb == "handoff" || verb == "flap" && victim == leader {
			verb, victim = "handoff", leader
		}
		if w.ledger.members.IsQuorum(func(id quorum.ServerID) bool { return id != victim.id }) {
			w.strikeUnnoticed(verb, victim)
		}
	}
}

// strikeUnnoticed fails if a client of another member loses its connection, any loses its session, or a healthy leader its place.
func (w *world) strikeUnnoticed(verb string, victim *machine) {
	deposed, epoch := victim == w.leader().machine, w.ledger.epoch
	spared := slices.DeleteFunc(slices.Clone(w.clients), func(c *client) bool { return c.server == victim && verb != "handoff" })
	for _, c := range spared {
		c.drops = 0
	}
	w.strike(verb, victim)
	if deposed && slices.Contains([]string{"handoff", "stop", "kill"}, verb) && !w.runUntil(briskElection, func() bool { return w.ledger.epoch > epoch }) {
		w.fail(unnoticed, "there is no new leader %v after %s", briskElection, verb)
	}
	w.runFor(2 * peerTimeout)
	w.calm()
	w.demand("the member's return", w.allServing)
	for _, c := range w.clients {
		if c.expiries > 0 || c.drops > 0 && slices.Contains(spared, c) {
			w.fail(unnoticed, "%s has lost %d connections and %d sessions", c.host.name, c.drops, c.expiries)
		}
	}
	if !deposed && w.ledger.epoch != epoch {
		w.fail(unnoticed, "there was an election, and the leader was healthy")
	}
	w.stats["unnoticed: "+verb]++
}

func (w *world) strike(verb string, victim *machine) {
	withEach := func(format string) {
		for _, m := range w.machines {
			w.do(fmt.Sprintf(format, m.id, victim.id))
		}
	}
	switch verb {
	case "handoff":
		w.do(verb)
	case "deafen":
		withEach("cut %d>%d")
	case "mute":
		withEach("cut %[2]d>%[1]d")
	case "flap":
		for range 5 {
			withEach("reset %d-%d")
			w.runFor(w.upTo(20 * w.latency))
		}
	default:
		w.do(fmt.Sprint(verb, " ", victim.id))
	}
}

// fullyConnected reports whether every voter has an election connection to every other member.
func (w *world) fullyConnected() bool {
	return !slices.ContainsFunc(w.machines, func(m *machine) bool {
		return m.member == nil || slices.ContainsFunc(m.member.remotes, func(r *remote) bool {
			return r.listed && (r.socket == nil || !r.socket.watching || r.socket.far.closed)
		})
	})
}
