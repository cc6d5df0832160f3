package sim

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/journal"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/internal/zab"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const (
	maxMessage  = 1 << 20
	firstRedial = 20 * time.Millisecond
)

var (
	electionHeartbeat = wire.AppendString(nil, "\x00")
	linkHeartbeat     = wire.Packet{Type: wire.PacketHeartbeat}.Append(nil)
)

// remote is another member, as the quorum connection manager sees it.
type remote struct {
	machine         *machine
	listed          bool
	socket          *socket
	redialAt, pause time.Duration
}

func (m *member) remote(id quorum.ServerID) *remote {
	i := slices.IndexFunc(m.remotes, func(r *remote) bool { return r.machine.id == id })
	if i < 0 {
		i, m.remotes = len(m.remotes), append(m.remotes, &remote{machine: m.machineOf(id)})
	}
	return m.remotes[i]
}

// SetMembers keeps election connections to the given members. Observers need none to each other.
func (m *member) SetMembers(members []quorum.Member) {
	for _, r := range m.remotes {
		r.listed = false
	}
	if i := slices.IndexFunc(members, func(other quorum.Member) bool { return other.ID == m.id }); i >= 0 {
		m.line = members[i]
	}
	for _, other := range members {
		if other.ID != m.id && (other.Role == quorum.Participant || m.line.Role == quorum.Participant) {
			m.remote(other.ID).listed = true
		}
	}
	m.after(0, m.redial)
}

func (m *member) redial() {
	for _, r := range m.remotes {
		if r.listed && r.socket == nil && m.now >= r.redialAt {
			m.greet(r)
		}
	}
}

// greet dials the election port. Only a connection from the higher ID survives; the lower asks to be called back.
func (m *member) greet(r *remote) {
	if r.pause = min(max(2*r.pause, firstRedial), peerTimeout); r.machine.id > m.id {
		r.pause = peerTimeout
	}
	r.redialAt = m.now + r.pause
	if !m.host.reaches(r.machine.host) {
		return
	}
	other := r.machine.member
	if other.id > m.id {
		other.after(m.about(m.latency), func() {
			other.hangUp(other.remote(m.id))
			other.greet(other.remote(m.id))
		})
		return
	}
	s := m.open(other.host)
	s.election, s.far.election = true, true
	other.adopt(s.far)
	s.far.onEnd = func(error) {}
	s.far.onData = func() { // The greeting.
		s.far.received = s.far.received[1:]
		other.hangUp(other.remote(m.id))
		other.converse(other.remote(m.id), s.far)
		s.far.onData()
	}
	s.Send([]byte{0})
	m.converse(r, s)
}

func (m *member) hangUp(r *remote) {
	if r.socket != nil {
		r.socket.Close()
		r.socket, r.pause = nil, 0
		r.redialAt = m.now + firstRedial
		if r.machine.id > m.id {
			r.redialAt = m.now + peerTimeout
		}
		m.step(func() { m.replica.PeerDown(r.machine.id) })
	}
}

func (m *member) converse(r *remote, s *socket) {
	r.socket = s
	s.onEnd = func(cause error) {
		if r.socket == s {
			m.say("loses its election connection to %d: %v", r.machine.id, cause)
			m.hangUp(r)
		}
	}
	var latest *wire.Notification // It is withheld until a heartbeat shows that its sender hears this member.
	s.onData = func() {
		for payload, ok := m.nextFrame(s); ok; payload, ok = m.nextFrame(s) {
			if len(payload) == 1 {
				s.heardHeartbeat(electionHeartbeat)
			} else {
				n, err := wire.DecodeNotification(payload)
				m.must(err)
				s.beat(electionHeartbeat)
				latest = &n
			}
			if latest != nil && s.watching {
				m.hear(r.machine.id, *latest)
				latest = nil
			}
		}
	}
	m.step(func() { m.replica.PeerUp(r.machine.id) })
}

func (m *member) hear(from quorum.ServerID, n wire.Notification) {
	if m.trace != nil {
		m.say("<- %d %s", from, describeNotification(n))
	}
	m.step(func() { m.replica.Notification(from, n) })
}

func (p *process) nextFrame(s *socket) (payload []byte, ok bool) {
	payload, size, err := wire.CutFrame(s.received, maxMessage)
	if p.must(err); s.closed || size > len(s.received) {
		return nil, false
	}
	s.received = s.received[size:]
	return payload, true
}

func (p *process) must(err error) {
	if err != nil {
		p.fail(survival, "%s: %v", p.host.name, err)
	}
}

// Notify sends a notification, if there is a connection.
func (m *member) Notify(to quorum.ServerID, n wire.Notification) {
	if s := m.remote(to).socket; s != nil {
		m.scratch = n.Append(m.scratch[:0])
		s.Send(m.scratch)
	}
}

// link is a connection between a leader and a learner.
type link struct {
	*socket
	member *member
}

// Dial returns a link to a leader, and keeps trying to connect it until it is closed.
func (m *member) Dial(leader quorum.ServerID, _ string) zab.Link {
	target := m.machineOf(leader)
	l := m.newLink(m.open(target.host))
	l.toLeader = true
	var try func()
	try = func() {
		switch other := target.member; {
		case l.closed:
		case m.host.reaches(target.host):
			other.adopt(l.far)
			other.newLink(l.far)
		default:
			m.after(2*firstRedial, try)
		}
	}
	m.after(m.about(m.latency), try)
	return l
}

// unlink ends the member's link to its leader, which is not told.
func (m *member) unlink() {
	for _, s := range m.sockets {
		if s.toLeader && !s.closed {
			s.snap(vanishTime)
		}
	}
}

func (m *member) newLink(s *socket) *link {
	l := &link{s, m}
	s.onData = l.receive
	s.onEnd = func(cause error) { m.step(func() { m.replica.LinkDown(l, cause) }) }
	return l
}

func (l *link) Heartbeat() { l.beat(linkHeartbeat) }

func (l *link) SendSnapshot(s journal.Snapshot) {
	defer s.Close()
	body := bytes.NewBuffer(wire.Packet{Type: wire.PacketSnap, Zxid: s.Zxid()}.Append(nil))
	_, err := s.WriteBody(body)
	l.member.must(err)
	l.Send(append(body.Bytes(), wire.SnapshotSignature...))
}

// receive gives the replica all the packets that have arrived, as one step, unless a snapshot or a trigger comes between.
func (l *link) receive() {
	m := l.member
	var batch []wire.Packet
	flush := func() {
		if len(batch) > 0 {
			m.step(func() {
				for _, p := range batch {
					m.observe(l, p)
					m.replica.Packet(l, p)
				}
			})
			batch = nil
		}
	}
	for l.readable() {
		p, size, err := wire.CutPacket(l.received, maxMessage)
		if m.must(err); size > len(l.received) {
			break
		}
		t := m.triggerFor(p.Type)
		if t != nil && t.before {
			flush()
			m.fire(t, l)
			continue
		}
		if p.Type == wire.PacketLeaderInfo && m.machineNamed(l.far.host.name).posing {
			p = wire.LeaderInfo{Epoch: p.Zxid.Epoch()}.Packet()
		}
		switch p.Type {
		case wire.PacketHeartbeat:
			l.received = l.received[size:]
			l.heardHeartbeat(linkHeartbeat)
		case wire.PacketSnap:
			if flush(); !l.receiveSnapshot(p, l.received[size:]) {
				return
			}
		default:
			l.received, batch = l.received[size:], append(batch, p)
		}
		if t != nil {
			flush()
			m.fire(t, l)
		}
	}
	flush()
}

// receiveSnapshot reports whether all of the snapshot had arrived.
func (l *link) receiveSnapshot(p wire.Packet, stream []byte) bool {
	m := l.member
	body, rest, whole := bytes.Cut(stream, []byte(wire.SnapshotSignature))
	if !whole {
		return false
	}
	in := bytes.NewReader(body)
	t, err := tree.Read(in, p.Zxid)
	if m.must(err); in.Len() > 0 {
		m.must(errors.New("a snapshot is longer than its tree"))
	}
	l.received = rest
	m.observe(l, p)
	m.step(func() { m.replica.Snapshot(l, t) })
	return true
}
