package sim

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// do carries out one of the commands that the package lists, or several with semicolons between them.
// Random runs are made of the same commands. One that does not apply, such as pausing a member that is down, does nothing.
func (w *world) do(line string) {
	w.note("", "=== %s", line)
	if words := strings.Fields(line); words[0] == "when" || words[0] == "before" {
		w.arm(words)
		return
	}
	for command := range strings.SplitSeq(line, ";") {
		words := strings.Fields(command)
		verb, args := words[0], words[1:]
		if isClientName(verb) {
			w.clientNamed(verb).do(args[0], args[1:])
			continue
		}
		w.stats["command: "+verb]++
		if !w.doToNetwork(verb, args) && !w.doToEnsemble(verb, args) {
			for _, id := range args {
				w.doToMachine(verb, w.machineNamed(id))
			}
		}
	}
}

func (w *world) doToMachine(verb string, machine *machine) {
	switch m := machine.member; verb {
	case "start":
		w.start(machine)
	case "crash", "kill":
		if m != nil {
			m.exit(verb == "crash", errors.New(verb))
		} else if verb == "crash" {
			machine.fs.Crash(w.rand)
		}
	case "wipe":
		w.doToMachine("crash", machine)
		machine.volume = volume{fs: vfs.NewMem()}
	case "flip":
		w.doToMachine("crash", machine)
		w.flipBit(machine)
	case "unlink":
		if m != nil {
			m.unlink()
		}
	case "pose":
		machine.posing = true
	case "stop":
		m.soon(func() { m.replica.Stop() })
	case "snapshot":
		m.soon(func() { m.replica.RequestCheckpoint() })
	case "pause":
		if m != nil {
			m.paused = true
		}
	case "resume":
		if m != nil {
			m.unpause()
			m.host.reconnected()
		}
	case "stall", "unstall":
		machine.stalled = verb == "stall"
	case "set-aside":
		w.setAside(machine)
	case "defuse":
		machine.fault = nil
	default:
		w.fail(story, "there is no command %q", verb)
	}
}

// soon steps a member, if it is up, as soon as it runs.
func (m *member) soon(inputs func()) {
	if m != nil {
		m.after(0, func() { m.step(inputs) })
	}
}

func (w *world) doToEnsemble(verb string, args []string) bool {
	switch leader := w.leader(); verb {
	case "handoff":
		var to *quorum.ServerID
		if len(args) > 0 {
			to = &w.machineNamed(args[0]).id
		}
		leader.soon(func() { leader.say("hands off: %v", leader.replica.HandOff(to)) })
	case "reconfig":
		next := w.parseMembers(args)
		w.ledger.proposed = append(w.ledger.proposed, next)
		req := wire.ReconfigRequest{NewMembers: strings.Join(strings.Fields(next.Lines()), ","), FromVersion: -1}
		leader.soon(func() { leader.replica.ChangeMembership(req, func(err error) { leader.say("reconfig: %v", err) }) })
	case "power-fails", "write-fails":
		w.machineNamed(args[0]).fault = &diskFault{in: w.number(args[1]), powerCut: verb == "power-fails"}
	case "clock":
		w.machineNamed(args[0]).wallSkew += w.duration(args[1])
	case "damage", "lose":
		w.damage(w.machineNamed(args[0]), args[1], verb == "lose")
	default:
		return false
	}
	return true
}

// damage removes, or flips two bits early in, each file whose name has the given start.
func (w *world) damage(m *machine, prefix string, remove bool) {
	fs := m.fs
	m.damaged = true
	for _, path := range fs.Files() {
		switch {
		case !strings.Contains(path, "/"+prefix):
		case remove:
			w.understood(fs.Remove(path))
		default:
			w.understood(errors.Join(fs.FlipBit(path, 8*40), fs.FlipBit(path, 8*41)))
		}
	}
}

// flipBit damages one of the files that hold a member's history and promises.
func (w *world) flipBit(m *machine) {
	files := slices.DeleteFunc(m.fs.Files(), func(path string) bool { return !strings.Contains(path, "/version-2/") })
	if len(files) > 0 {
		path, bit := pick(w, files...), w.rand.Int64N(8*pick[int64](w, 64, 600, 3000))
		w.note(m.host.name, "has bit %d of %s flipped", bit, path)
		w.understood(m.fs.FlipBit(path, bit))
		m.damaged, m.hasHistory = true, false
	}
}

func (w *world) doToNetwork(verb string, args []string) bool {
	switch verb {
	case "cut":
		w.eachDirection(args, func(from, to *host) { to.deafTo |= from.bit })
	case "cut-votes":
		w.eachDirection(args, func(from, to *host) { to.deafToVotes |= from.bit })
	case "mend":
		w.eachDirection(args, func(from, to *host) {
			to.deafTo, to.deafToVotes = to.deafTo&^from.bit, to.deafToVotes&^from.bit
			to.reconnected()
		})
	case "isolate":
		var inside uint64
		for _, name := range args {
			inside |= w.hostNamed(name).bit
		}
		w.partition(inside)
	case "heal":
		for _, h := range w.hosts {
			h.deafTo, h.deafToVotes, h.lag = 0, 0, 0
			h.reconnected()
		}
	case "reset":
		w.eachDirection(args, w.reset)
	case "lag":
		w.hostNamed(args[0]).lag = w.duration(args[1])
	default:
		return false
	}
	return true
}

// partition cuts some members off from the others. Clients still reach both sides.
func (w *world) partition(inside uint64) {
	for _, a := range w.machines {
		for _, b := range w.machines {
			if a.host.bit&inside != 0 && b.host.bit&inside == 0 {
				a.host.deafTo |= b.host.bit
				b.host.deafTo |= a.host.bit
			}
		}
	}
}

// reset ends connections at one host. In an erratic world it spares some, and the other host may not hear for a while.
func (w *world) reset(from, at *host) {
	if p := at.process; p != nil {
		for _, s := range p.sockets {
			if s.far.host == from && !s.closed && !w.sometimes() {
				s.snap(w.about(w.latency) * time.Duration(1+w.rand.IntN(2)*100))
			}
		}
	}
}

// eachDirection reads "1>2" as the way from 1 to 2, and "1-2" as both ways.
func (w *world) eachDirection(pairs []string, do func(from, to *host)) {
	for _, pair := range pairs {
		from, to, oneWay := strings.Cut(pair, ">")
		if !oneWay {
			from, to, _ = strings.Cut(pair, "-")
			do(w.hostNamed(to), w.hostNamed(from))
		}
		do(w.hostNamed(from), w.hostNamed(to))
	}
}

// trigger is a command that waits for a member to be sent a kind of packet.
type trigger struct {
	before  bool
	member  string
	packet  string
	command string
}

// arm reads "when 2 gets NEWLEADER crash 2". The member may be "any", and the command may say "receiver" and "sender".
func (w *world) arm(words []string) {
	w.triggers = append(w.triggers, &trigger{words[0] == "before", words[1], words[3], strings.Join(words[4:], " ")})
}

func (m *member) triggerFor(packet wire.PacketType) *trigger {
	for _, t := range m.triggers {
		if t.packet == packetNames[packet] && (t.member == "any" || t.member == m.host.name) {
			return t
		}
	}
	return nil
}

func (w *world) fire(t *trigger, l *link) {
	w.triggers = slices.DeleteFunc(w.triggers, func(other *trigger) bool { return other == t })
	w.do(strings.NewReplacer("receiver", l.host.name, "sender", l.far.host.name).Replace(t.command))
}

// parseMembers reads IDs, IDs followed by ":observer", and group and weight lines.
func (w *world) parseMembers(words []string) *quorum.Config {
	var b quorum.Builder
	for _, word := range words {
		if key, value, isLine := strings.Cut(word, "="); isLine {
			w.understood(b.Set(key, value))
		} else if id, observes := strings.CutSuffix(word, ":observer"); observes {
			b.Add(serverLine(w.machineNamed(id).id, quorum.Observer))
		} else {
			b.Add(serverLine(w.machineNamed(id).id, quorum.Participant))
		}
	}
	members, err := b.Config()
	w.understood(err)
	return members
}

func (w *world) hostNamed(name string) *host {
	if i := slices.IndexFunc(w.hosts, func(h *host) bool { return h.name == name }); i >= 0 {
		return w.hosts[i]
	}
	return w.machineNamed(name).host
}

func (w *world) machineNamed(name string) *machine {
	return w.machineOf(quorum.ServerID(w.number(name)))
}

func (w *world) number(word string) int {
	n, err := strconv.Atoi(word)
	w.understood(err)
	return n
}

func (w *world) duration(word string) time.Duration {
	d, err := time.ParseDuration(word)
	w.understood(err)
	return d
}

func (w *world) understood(err error) {
	if err != nil {
		w.fail(story, "%v", err)
	}
}
