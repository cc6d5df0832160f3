package sim

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// vanishTime is how long TCP takes to notice that the other host has lost a connection without closing it.
const vanishTime = 5 * time.Second

var (
	errClosed = errors.New("closed by this end")
	errReset  = errors.New("reset")
	errSilent = errors.New("silent for too long")
)

// host is a place on the network: a member's machine, or a client's.
type host struct {
	name string
	bit  uint64
	// deafTo has the bits of the hosts whose bytes do not arrive here. TCP delivers them when the cut heals.
	deafTo uint64
	// deafToVotes does the same for election connections alone, since TCP holds up each connection by itself.
	deafToVotes uint64
	// lag is added to the time that its bytes take.
	lag     time.Duration
	process *process
}

func (w *world) newHost(name string) *host {
	h := &host{name: name, bit: 1 << len(w.hosts)}
	w.hosts = append(w.hosts, h)
	return h
}

func (h *host) hears(other *host) bool { return h.deafTo&other.bit == 0 }

// reaches reports whether a dial would succeed. The kernel accepts for a process that is paused.
func (h *host) reaches(other *host) bool {
	return other.process != nil && h.hears(other) && other.hears(h)
}

// process is one life of a program on a host.
type process struct {
	*world
	host         *host
	dead, paused bool
	backlog      []func()
	sockets      []*socket
}

func (w *world) spawn(h *host) *process {
	h.process = &process{world: w, host: h}
	return h.process
}

func (p *process) after(delay time.Duration, do func()) { p.schedule(p, delay, do) }

func (p *process) say(format string, args ...any) { p.note(p.host.name, format, args...) }

// unpause runs what fell due meanwhile, in any order, as goroutines would.
func (p *process) unpause() {
	p.paused = false
	for _, do := range p.backlog {
		p.after(p.about(p.latency/10), do)
	}
	p.backlog = nil
}

// die ends the process. The other ends of its connections learn of that after the given time.
func (p *process) die(noticed time.Duration) {
	p.dead, p.host.process = true, nil
	for _, s := range p.sockets {
		s.abort(noticed)
	}
}

// watchSockets ends the connections whose heartbeats have stopped. Only the first heartbeat is really sent.
func (p *process) watchSockets() {
	p.sockets = slices.DeleteFunc(p.sockets, func(s *socket) bool { return s.closed })
	for _, s := range p.sockets {
		switch far := s.far; {
		case !s.watching:
		case !far.closed && !far.process.paused && s.hears():
			s.heardAt = p.now
		case p.now-s.heardAt >= peerTimeout:
			s.end(errSilent)
		}
	}
}

// segment is bytes on their way, or with none, the end of the stream.
type segment struct {
	sent, due time.Duration
	data      []byte
}

// socket is one end of a TCP connection.
type socket struct {
	host *host
	// process is nil until the connection has been accepted.
	process *process
	far     *socket
	closed  bool
	// election is set on an election connection, and toLeader at a learner's end of its link.
	election, toLeader bool

	inbound []segment
	// received has arrived, and is yet to be consumed by onData.
	received []byte
	onData   func()
	onEnd    func(error)
	deliver  func()

	beating, watching bool
	heardAt           time.Duration
	// offered is the epoch that a learner has been offered on it.
	offered wire.Epoch
}

// open returns this process's end of a new connection.
func (p *process) open(to *host) *socket {
	near, far := &socket{host: p.host}, &socket{host: to}
	near.far, far.far = far, near
	p.adopt(near)
	return near
}

// adopt makes a socket this process's. Its callbacks must be set before the present event ends.
func (p *process) adopt(s *socket) {
	s.process, s.deliver = p, s.read
	p.sockets = append(p.sockets, s)
	for _, waiting := range s.inbound {
		p.after(max(waiting.due-p.now, 0), s.deliver)
	}
}

// Send queues a copy of b.
func (s *socket) Send(b []byte) {
	p, far := s.process, s.far
	if s.closed || far.closed || len(b) == 0 {
		return
	}
	if p.erratic && p.oneIn(8) {
		at := p.rand.IntN(len(b)) + 1
		s.transmit(slices.Clone(b[:at]), 0)
		b = b[at:]
	} else if last := len(far.inbound) - 1; last >= 0 && far.inbound[last].sent == p.now {
		far.inbound[last].data = append(far.inbound[last].data, b...)
		return
	}
	if len(b) > 0 {
		s.transmit(slices.Clone(b), 0)
	}
}

func (s *socket) transmit(data []byte, delay time.Duration) {
	p, far := s.process, s.far
	due := p.now + delay + p.about(p.latency) + s.host.lag + far.host.lag
	if len(far.inbound) > 0 {
		due = max(due, far.inbound[len(far.inbound)-1].due)
	}
	far.inbound = append(far.inbound, segment{p.now, due, data})
	if far.process != nil {
		far.process.after(due-p.now, far.deliver)
	}
}

func (s *socket) hears() bool {
	return s.host.hears(s.far.host) && (!s.election || s.host.deafToVotes&s.far.host.bit == 0)
}

func (s *socket) readable() bool { return !s.closed && !s.process.paused && s.hears() }

func (s *socket) read() {
	if !s.readable() {
		return
	}
	due := func() bool { return len(s.inbound) > 0 && s.inbound[0].due <= s.process.now }
	for ; due() && s.inbound[0].data != nil; s.inbound = slices.Delete(s.inbound, 0, 1) {
		if len(s.received) == 0 {
			s.received = s.inbound[0].data
		} else {
			s.received = append(s.received, s.inbound[0].data...)
		}
	}
	if len(s.received) > 0 {
		s.onData()
	}
	if s.readable() && due() && s.inbound[0].data == nil {
		s.end(io.EOF)
	}
}

// Close ends the connection, and may drop what was queued in the same step.
func (s *socket) Close() { s.end(errClosed) }

// end closes the socket, and tells its owner why once the present step is over.
func (s *socket) end(cause error) {
	if !s.closed {
		s.abort(0)
		s.process.after(0, func() { s.onEnd(cause) })
	}
}

// snap ends the socket under its owner. The other end learns of that after the given time.
func (s *socket) snap(noticed time.Duration) {
	s.abort(noticed)
	s.process.after(0, func() { s.onEnd(errReset) })
}

// abort closes the socket. What has not left the host is lost, and if the host has vanished that may be anything.
func (s *socket) abort(noticed time.Duration) {
	if s.closed {
		return
	}
	p, far := s.process, s.far
	for n := len(far.inbound); n > 0 && (noticed > 0 || far.inbound[n-1].sent == p.now) && !p.sometimes(); n-- {
		far.inbound = far.inbound[:n-1]
	}
	s.closed = true
	s.transmit(nil, noticed)
}

// finish closes the socket once all that is queued has been sent.
func (s *socket) finish() {
	if !s.closed {
		s.closed = true
		s.transmit(nil, 0)
	}
}

// beat begins the heartbeats.
func (s *socket) beat(heartbeat []byte) {
	if !s.beating {
		s.beating = true
		s.Send(heartbeat)
	}
}

func (s *socket) heardHeartbeat(heartbeat []byte) {
	s.watching, s.heardAt = true, s.process.now
	s.beat(heartbeat)
}

// reconnected delivers what a cut has held up.
func (h *host) reconnected() {
	if p := h.process; p != nil {
		for _, s := range p.sockets {
			if len(s.inbound)+len(s.received) > 0 {
				p.after(p.about(p.latency), s.deliver)
			}
		}
	}
}
