package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const mostMachines = 8

var faults = []func(*world){
	(*world).endProcess, (*world).endProcess, (*world).blackOut, (*world).breakDisk, (*world).breakDisk, (*world).stallDisk,
	(*world).wipeDisk, (*world).splitNetwork, (*world).splitNetwork, (*world).cutLinks, (*world).resetLinks, (*world).slowLinks,
	(*world).pauseProcess, (*world).jumpClock, (*world).handOff, (*world).changeMembers, (*world).changeMembers,
	(*world).ambush, (*world).ambush, (*world).ambush, (*world).moveClient, (*world).moveClient, (*world).endSession,
	(*world).strandLeader, (*world).strandLeader, (*world).interruptReconfig, (*world).churn, (*world).spreadOldNews,
}

// victim returns the leader as often as any other member.
func (w *world) victim() *machine {
	if leader := w.leader(); leader != nil && w.oneIn(2) {
		return leader.machine
	}
	return pick(w, w.machines...)
}

// forAWhile does one command now, and another after a time that may or may not outlast the timeouts.
func (w *world) forAWhile(begin, end string) {
	w.do(begin)
	w.after(w.upTo(pick(w, peerTimeout/2, 2*peerTimeout, 4*peerTimeout)), func() { w.do(end) })
}

func (w *world) endProcess() { w.do(fmt.Sprint(pick(w, "crash ", "kill ", "stop "), w.victim().id)) }

func (w *world) blackOut() { w.do("crash " + w.someMachines(len(w.machines)-w.rand.IntN(2))) }

func (w *world) someMachines(n int) string {
	ids := []string{w.victim().host.name}
	for _, i := range w.rand.Perm(len(w.machines)) {
		if name := w.machines[i].host.name; len(ids) < n && name != ids[0] {
			ids = append(ids, name)
		}
	}
	return strings.Join(ids, " ")
}

func (w *world) drawDiskFault(member string) string {
	return fmt.Sprint(pick(w, "power-fails ", "power-fails ", "write-fails "), member, " ", 1+w.rand.IntN(pick(w, 4, 15, 40)))
}

func (w *world) breakDisk() { w.do(w.drawDiskFault(w.victim().host.name)) }

func (w *world) stallDisk() {
	id := w.victim().host.name
	if w.forAWhile("stall "+id, "unstall "+id); w.oneIn(4) {
		w.stir()
		w.runFor(w.upTo(4 * peerTimeout))
	}
}

// wipeDisk empties or damages a disk, but only if the members that have a history are a quorum without it, in any membership that may count.
func (w *world) wipeDisk() {
	victim := w.victim()
	remains := func(id quorum.ServerID) bool { return id != victim.id && w.machineOf(id).hasHistory }
	for _, members := range append([]*quorum.Config{w.ledger.members}, w.ledger.proposed...) {
		if !members.IsQuorum(remains) {
			return
		}
	}
	w.do(pick(w, "wipe ", "flip ") + victim.host.name)
}

// strandLeader cuts the leader off, perhaps with one other member. The rest notice long before it does.
func (w *world) strandLeader() {
	leader := w.leader()
	if leader == nil {
		return
	}
	settle := func() { w.runFor(w.upTo(30 * (w.latency + w.diskTime))) }
	idle := w.oneIn(3) // Then no write of its own holds its syncs back.
	if idle {
		settle()
	}
	w.forAWhile("isolate "+leader.host.name+" "+pick(w, leader.machine, pick(w, w.machines...)).host.name, "heal")
	if !idle {
		w.stir()
	}
	for _, m := range w.machines {
		w.do(fmt.Sprintf("reset %d>%d", leader.id, m.id))
	}
	settle()
	for _, c := range w.clients {
		if c.server != leader.machine {
			c.burst()
		}
	}
	settle()
	for _, c := range w.clients {
		if c.attached {
			c.syncAndRead(pick(w, workloadPaths...))
		}
	}
	w.stir()
	if w.oneIn(2) {
		w.do(fmt.Sprint("kill ", leader.id))
	}
}

// churn ends leader after leader, each about when it is elected, and lets none stay down for long.
func (w *world) churn() {
	for range 2 + w.rand.IntN(5) {
		victim := w.victim().host.name
		if w.oneIn(2) {
			w.do(fmt.Sprintf("kill %s; start %[1]s", victim))
		} else {
			w.do("reset " + victim + "-" + pick(w, w.machines...).host.name + " " + victim + "-" + pick(w, w.machines...).host.name)
		}
		w.runFor(w.upTo(6 * (w.latency + w.diskTime)))
		w.stir()
	}
}

// spreadOldNews holds up some members' votes while others slip away from the leader, and perhaps lose their disks.
func (w *world) spreadOldNews() {
	for range 3 + w.rand.IntN(8) {
		pair := w.victim().host.name + ">" + pick(w, w.machines...).host.name
		w.forAWhile("cut-votes "+pair, "mend "+pair)
		if w.do("unlink " + pick(w, w.machines...).host.name); w.oneIn(4) {
			w.wipeDisk()
		}
		w.stir()
	}
}

// interruptReconfig strikes while a change of membership is on its way.
func (w *world) interruptReconfig() {
	w.changeMembers()
	w.runFor(w.upTo(2 * (w.latency + w.diskTime)))
	pick(w, (*world).blackOut, (*world).strandLeader, (*world).ambush, (*world).wipeDisk)(w)
}

func (w *world) splitNetwork() {
	w.forAWhile("isolate "+w.someMachines(1+w.rand.IntN(len(w.machines)/2+1)), "heal")
}

func (w *world) drawPair() string {
	return w.victim().host.name + pick(w, "-", ">") + pick(w, w.hosts...).name
}

func (w *world) cutLinks() {
	pairs := w.drawPair() + " " + pick(w, w.hosts...).name + ">" + w.victim().host.name
	w.forAWhile("cut "+pairs, "mend "+pairs)
}

func (w *world) resetLinks() { w.do("reset " + w.drawPair()) }

func (w *world) slowLinks() {
	name := pick(w, w.victim().host, pick(w, w.hosts...)).name
	w.forAWhile(fmt.Sprint("lag ", name, " ", w.upTo(peerTimeout/3).Round(time.Millisecond)), "lag "+name+" 0s")
}

func (w *world) pauseProcess() {
	id := w.victim().host.name
	w.forAWhile("pause "+id, "resume "+id)
}

func (w *world) jumpClock() {
	w.do(fmt.Sprint("clock ", w.victim().id, pick(w, " 1h", " -1h", " 10s", " -3s")))
}

func (w *world) handOff() { w.do("handoff " + pick(w, "", w.victim().host.name)) }

// changeMembers starts a new member, or asks for any other membership among the machines that there are.
func (w *world) changeMembers() {
	if !w.reconfigurable || len(w.ledger.leaders) == 0 {
		w.handOff()
		return
	}
	if len(w.machines) < mostMachines && w.oneIn(len(w.machines)) {
		w.do(fmt.Sprint("start ", len(w.machines)+1))
		return
	}
	var words []string
	voter := pick(w, w.machines...)
	for _, m := range w.machines {
		role := pick(w, "", "", "", ":observer", "out")
		if listed, isMember := w.ledger.members.Member(m.id); isMember && listed.Role == quorum.Participant && w.oneIn(2) || m == voter {
			role = ""
		}
		if role != "out" {
			words = append(words, m.host.name+role)
		}
	}
	// A leader that has yet to notice a lost disk would agree to a membership that can have no quorum.
	if w.parseMembers(words).IsQuorum(func(id quorum.ServerID) bool { return w.machineOf(id).hasHistory }) {
		w.do("reconfig " + strings.Join(words, " "))
	}
}

// ambush strikes at one step of an election or a synchronisation, perhaps of several in a row, and sets one off.
func (w *world) ambush() {
	packet := pick(w, "FOLLOWERINFO", "LEADERINFO", "ACKEPOCH", "DIFF", "TRUNC", "SNAP", "NEWLEADER", "ACK", "UPTODATE", "PROPOSAL", "COMMIT")
	who := pick(w, "receiver", "sender")
	command := pick(w, "crash "+who, "kill "+who, "crash sender receiver", "reset sender-receiver", "isolate "+who, w.drawDiskFault(who))
	for range pick(w, 1, 1, 3) {
		w.forAWhile(fmt.Sprint(pick(w, "when", "before"), " any gets ", packet, " ", command), "heal")
	}
	pick(w, (*world).endProcess, (*world).handOff, (*world).splitNetwork)(w)
}

// moveClient has a client leave a connection that its member thinks is alive, perhaps several times, and perhaps in an election.
func (w *world) moveClient() {
	if w.oneIn(2) {
		pick(w, (*world).endProcess, (*world).handOff, (*world).splitNetwork, (*world).slowLinks, (*world).stallDisk)(w)
	}
	c := pick(w, w.clients...)
	for range 1 + w.rand.IntN(3) {
		c.burst()
		w.runFor(w.upTo(2 * w.latency))
		to := pick(w, w.machines...)
		if c.server != nil && w.oneIn(3) {
			to = c.server
		}
		c.connect(to)
		w.runFor(w.upTo(6*w.latency + 2*w.diskTime))
	}
}

// endSession has a client close its session, or abandon it as a process that dies does.
func (w *world) endSession() {
	switch c := pick(w, w.clients...); {
	case !c.attached || slices.ContainsFunc(c.waiting, func(c *call) bool { return c.Op == wire.OpCloseSession }):
	case w.oneIn(2):
		c.send(wire.Operation{Op: wire.OpCloseSession})
	default:
		c.say("abandons its session")
		c.forget()
		c.connect(pick(w, w.machines...))
	}
}
