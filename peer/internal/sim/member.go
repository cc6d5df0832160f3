package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// machine is what a member keeps when its process ends.
type machine struct {
	id     quorum.ServerID
	host   *host
	member *member // nil while it is down

	volume
	fault    *diskFault
	stalled  bool
	wallSkew time.Duration
	// posing makes learners take it for an Apache server when it leads.
	posing bool
	// promised is the highest epoch that it has ever saved as accepted, on any volume.
	promised wire.Epoch

	syncedBy  string
	snapshots int
	// refusal is why the member last would not start.
	refusal error
}

func (w *world) machineOf(id quorum.ServerID) *machine {
	i := slices.IndexFunc(w.machines, func(m *machine) bool { return m.id == id })
	if i < 0 {
		i, w.machines = len(w.machines), append(w.machines, &machine{id: id, host: w.newHost(fmt.Sprint(id)), volume: volume{fs: vfs.NewMem()}})
	}
	return w.machines[i]
}

// member is a running zkpeer: the replica, and a model of its shell.
type member struct {
	*process
	machine *machine
	id      quorum.ServerID
	line    quorum.Member
	replica *replica.Replica
	disk    disk
	remotes []*remote
	scratch []byte
	born    time.Duration

	status adminapi.Status
	// established is set while all that the member applies is said to be committed.
	established bool
	applied     wire.Zxid
	// heardOf is when the member, as leader, last had word of each session.
	heardOf map[wire.SessionID]time.Duration

	ledSince, servedUntil, tickedAt time.Duration
}

func serverLine(id quorum.ServerID, role quorum.Role) quorum.Member {
	return quorum.Member{ID: id, Role: role, Host: fmt.Sprint("m", id), QuorumPort: 2888, ElectionPort: 3888}
}

// configure writes zoo.cfg as the operator would: the members of the moment, and this one if it is joining.
func (w *world) configure(m *machine) replica.Config {
	if m.listed == nil {
		m.listed = w.ledger.members.WithVersion(0)
		if _, listed := m.listed.Member(m.id); !listed {
			m.listed, _ = quorum.Parse(m.listed.Lines() + serverLine(m.id, quorum.Participant).String())
		}
	}
	cfg := zoocfg.Default()
	cfg.TickTime, cfg.InitLimit, cfg.SyncLimit, cfg.PeerTimeout = tickTime, 10, 5, peerTimeout
	cfg.MinSessionTimeout, cfg.MaxSessionTimeout = 2*tickTime, time.Minute
	cfg.Members, cfg.ListedMembers, cfg.SnapCount = m.listed, m.listed, w.snapCount
	if m.stored != nil {
		cfg.Members = m.stored
	}
	cfg.ReconfigEnabled, cfg.StandaloneEnabled = w.reconfigurable, false
	cfg.ReadOnlyMode, cfg.MaxBuffer = w.readOnlyMode, w.maxBuffer
	cfg.FoundEnsemble = !w.reconfigurable || len(w.ledger.leaders) == 0
	cfg, _, _ = cfg.ForMember(m.id)
	return replica.Config{Config: cfg, Ensemble: "sim", Window: w.window}
}

func (w *world) start(machine *machine) {
	if machine.member != nil {
		return
	}
	cfg := w.configure(machine)
	m := &member{
		process: w.spawn(machine.host), machine: machine, id: machine.id, line: cfg.Self, born: w.now,
		heardOf: map[wire.SessionID]time.Duration{},
	}
	machine.syncedBy = ""
	machine.member, cfg.Log = m, logr.New(memberLog{m.process})
	m.replica = replica.New(cfg, m, m.clock())
	if w.epochLength > 0 {
		m.replica.ShortenEpochs(w.epochLength)
	}
	found, err := m.openDisk()
	if machine.refusal = nil; err != nil {
		m.cannotStart(err)
		return
	}
	m.say("starts at epoch %d, having accepted %d, with zxid %v", found.CurrentEpoch, found.AcceptedEpoch, found.Last)
	m.step(func() { m.replica.Start(found) })
	var tick func()
	tick = func() {
		m.after(replica.TickEvery, tick)
		m.tickedAt = m.now
		m.watchSockets()
		m.redial()
		m.checkExpiries(func() { m.step(m.replica.Tick) })
	}
	m.after(w.about(replica.TickEvery/2), tick)
}

// cannotStart ends a member whose files would not open. In a random run, damaged ones are then set aside.
func (m *member) cannotStart(err error) {
	switch machine := m.machine; {
	case !errors.Is(err, store.ErrDamaged) || !machine.damaged:
		m.diskFailed(err)
	case m.erratic:
		m.stats["damage: refused and set aside"]++
		m.exit(false, err)
		m.setAside(machine)
	default:
		machine.refusal = err
		m.exit(false, err)
	}
}

// exit ends the process, with or without the machine's power.
func (m *member) exit(powerCut bool, cause error) {
	m.say("ends: %v", cause)
	m.machine.member = nil
	if powerCut {
		m.die(vanishTime)
		m.machine.fs.Crash(m.rand)
	} else {
		m.die(0)
		m.machine.fs.Kill()
	}
	if w := m.world; w.erratic {
		w.after(w.upTo(pick(w, 20*time.Millisecond, 300*time.Millisecond, 2*time.Second)), func() { w.start(m.machine) })
	}
}

func (m *member) clock() replica.Time {
	const epoch = 1_800_000_000_000
	return replica.Time{Monotonic: m.now - m.born, Wall: epoch + wire.Timestamp((m.now + m.machine.wallSkew).Milliseconds())}
}

// step gives the replica some inputs, as one batch.
func (m *member) step(inputs func()) {
	if m.dead {
		return
	}
	r := m.replica
	r.SetTime(m.clock())
	inputs()
	r.Flush()
	m.must(r.Err())
	m.inspect()
	if r.Stopped() {
		m.after(m.latency, func() { m.exit(false, errors.New("it was asked to stop")) })
	}
	m.wakeDisk()
}

// observe takes note of a packet that the member is about to be given.
func (m *member) observe(l *link, p wire.Packet) {
	if m.trace != nil {
		m.say("<- %s %s", l.far.host.name, describePacket(p))
	}
	switch p.Type {
	case wire.PacketDiff, wire.PacketTrunc, wire.PacketSnap:
		m.machine.syncedBy = packetNames[p.Type]
		m.stats["sync: "+m.machine.syncedBy]++
		if p.Type == wire.PacketSnap && !m.ledger.isCommitted(p.Zxid) {
			m.stats["sync: SNAP of a history that is not yet committed"]++
		}
	case wire.PacketLeaderInfo:
		l.offered = p.Zxid.Epoch()
	case wire.PacketAckEpoch:
		if sender := m.machineNamed(l.far.host.name); sender.promised < l.far.offered {
			m.fail(oneLeader, "%d promises epoch %d before it has saved that", sender.id, l.far.offered)
		}
	case wire.PacketPing:
		for d := wire.NewDecoder(p.Data); len(d.Rest()) > 0 && !l.closed; {
			m.heardOf[d.Touch().Session] = m.now
		}
	default:
	}
}

// inspect holds what the last step did against the ledger.
func (m *member) inspect() {
	before := m.status
	m.status = m.replica.Standing()
	elected := m.status.LastElection != before.LastElection
	if m.established || elected {
		m.servedUntil = m.now
	}
	if applied := m.replica.State().Tree().Zxid(); elected || m.established && applied != m.applied {
		if applied < m.applied && !elected {
			m.fail(agreement, "%d went back from %v to %v", m.id, m.applied, applied)
		}
		m.applied = applied
		m.ledger.commit(m.id, applied)
	}
	if elected {
		m.ledSince = m.now
		if before.LastElection != nil && before.LastElection.Epoch == m.status.Epoch && m.replica.Holding() {
			m.stats["hold: waited for the horizon under the same leader"]++
		}
		m.ledger.elected(m, m.status.LastElection)
		m.ledger.compare(m)
	}
	if m.status.Role == adminapi.Looking && before.Role != adminapi.Looking {
		m.machine.syncedBy = ""
	}
	if m.status.Role == adminapi.Looking && m.replica.Journal().Idle() {
		m.ledger.checkMembership(m)
	}
	leaderless := m.status.Role == adminapi.Looking || m.status.Role == adminapi.Leader && m.status.State == adminapi.Syncing
	m.established = (m.established || elected) && !leaderless
}

// checkExpiries fails if tick, on a leader, expires a session of which it has had word within the session's timeout.
func (m *member) checkExpiries(tick func()) {
	var tracked []*session
	if m.leads() {
		tracked = slices.DeleteFunc(slices.Clone(m.ledger.open), func(s *session) bool {
			_, known := m.replica.ExpiresIn(s.id)
			return !known
		})
	}
	tick()
	for _, s := range tracked {
		if _, known := m.replica.ExpiresIn(s.id); known || !m.leads() {
			continue
		}
		m.stats["expiries"]++
		if silence := m.now - max(m.ledSince, m.heardOf[s.id]); silence < s.timeout {
			m.fail(sessionLife, "%d expired %v after %v of its %v", m.id, s.id, silence, s.timeout)
		}
	}
}

func (m *member) node(path string) version {
	if n, exists := m.replica.State().Tree().Get([]byte(path)); exists {
		return versionOf(n.Data(), n.Stat())
	}
	return version{}
}

func (m *member) serves() bool { return m != nil && m.status.State == adminapi.Serving }

func (m *member) leads() bool { return m.serves() && m.status.Role == adminapi.Leader }

// leader returns the member that leads the latest epoch, if any does.
func (w *world) leader() (latest *member) {
	for _, machine := range w.machines {
		if m := machine.member; m.leads() && (latest == nil || m.status.Epoch > latest.status.Epoch) {
			latest = m
		}
	}
	return latest
}
