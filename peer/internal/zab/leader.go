package zab

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/journal"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Primary is the part of a leader that turns requests into transactions.
type Primary interface {
	// Established is called once, when a quorum holds the leader's history and all of it has been applied.
	Established()
	// Speculating is called before transactions are applied that may not be committed.
	Speculating()
	// Forwarded is given a learner's write, with a borrowed body.
	Forwarded(from *Peer, w wire.Write)
	// Revalidate is given an Apache learner's request to take a session over.
	Revalidate(from *Peer, t wire.Touch)
	Touched(wire.Touch)
	// Dropped says why a learner's link was ended.
	Dropped(id quorum.ServerID, cause error)
}

// stage is how far the leader, or one of its learners, has come.
type stage int

const (
	introduced stage = iota // the epoch is not chosen yet
	offered                 // waiting for promises
	promised                // a learner only: waiting for the others' promises
	syncing                 // waiting for NEWLEADER to be acknowledged
	synced                  // a learner only: waiting for the others to acknowledge it
	serving
)

// Peer is a learner, for as long as one link to it lasts. Its promises and ACKs end with the link,
// because it may come back with an empty disk.
type Peer struct {
	wire.LearnerInfo
	link     Link
	stage    stage
	deadline time.Duration
	promise  wire.AckEpoch
	horizon  wire.Zxid
	acked    wire.Zxid
	echoed   round
	// fresh is the first round to begin after its promise, or if it is empty, after it came.
	fresh round
	// What it must have answered by the deadline, once it serves.
	dueZxid  wire.Zxid
	dueRound round
	writes   wire.WriteDecoder
}

// Serving reports whether the learner has been told that it is up to date.
func (p *Peer) Serving() bool { return p.stage == serving }

// Leader is one attempt to lead.
type Leader struct {
	node    *Node
	primary Primary
	peers   []*Peer
	err     error

	stage    stage
	deadline time.Duration
	// ownStep is the disk work that the leader's own part in this stage waits for.
	ownStep       journal.Ticket
	epoch         wire.Epoch
	previousEpoch wire.Epoch
	config        *quorum.Config // announced in NEWLEADER, and in force once established

	last, sent, committed wire.Zxid
	unsent                unsent
	rounds                rounds
	handoff               *handoff
	out                   packets
}

// Lead begins an attempt to lead. The journal must be idle.
func Lead(n *Node, primary Primary) *Leader {
	return &Leader{
		node: n, primary: primary, previousEpoch: n.CurrentEpoch, deadline: n.Now + n.Timing.InitLimit,
		last: n.History.Last(), sent: n.History.Last(), committed: n.History.Last(),
	}
}

// Err returns why the leadership ended, or nil while it lasts.
func (l *Leader) Err() error { return l.err }

// Established reports whether a quorum has accepted this leader's history.
func (l *Leader) Established() bool { return l.stage == serving }

// Epoch returns the leader's epoch, once it has chosen one.
func (l *Leader) Epoch() wire.Epoch { return l.epoch }

// Peers returns the learners that have a link.
func (l *Leader) Peers() []*Peer { return l.peers }

// Resign ends the leadership and every link.
func (l *Leader) Resign(cause error) {
	if l.err != nil {
		return
	}
	l.err = cause
	l.node.Journal.Postpone(0)
	for _, p := range l.peers {
		p.link.Close()
	}
	l.peers = nil
}

// Accept takes a new link, whose first packet was info.
func (l *Leader) Accept(link Link, info wire.LearnerInfo) {
	if old := l.peer(info.ID); old != nil {
		l.drop(old, errors.New("it opened a new link"))
	}
	if l.err != nil {
		link.Close()
		return
	}
	l.peers = append(l.peers, &Peer{LearnerInfo: info, link: link, deadline: l.node.Now + l.node.Timing.InitLimit, fresh: l.rounds.next()})
	if info.Empty {
		l.rounds.nextPing = l.node.Now // The round runs while the learner saves its promise, and so costs it no time.
	}
}

// Receive handles a packet, and reports whether the link is one of this leader's.
func (l *Leader) Receive(link Link, packet wire.Packet) bool {
	p := l.peerOn(link)
	if p == nil {
		return false
	}
	if err := l.receive(p, packet); err != nil {
		l.drop(p, err)
	}
	return true
}

func (l *Leader) receive(p *Peer, packet wire.Packet) (err error) {
	switch {
	case packet.Type == wire.PacketAckEpoch && p.stage == offered:
		if p.stage = promised; !p.Empty {
			p.fresh = l.rounds.next()
		}
		p.promise, err = wire.DecodeAckEpoch(packet)
	case packet.Type == wire.PacketAck && p.stage >= syncing:
		l.acknowledged(p, packet.Zxid)
	case packet.Type == wire.PacketPing && p.stage >= promised:
		l.echo(p, packet)
	case p.stage != serving:
		err = fmt.Errorf("it sent a packet of type %d out of turn", packet.Type)
	case packet.Type == wire.PacketRequest:
		err = l.request(p, packet)
	case packet.Type == wire.PacketRevalidate:
		d := wire.NewDecoder(packet.Data)
		t := d.Touch()
		if err = d.Err(); err == nil && l.Proposing() {
			l.primary.Revalidate(p, t)
		}
	}
	return err
}

// LinkDown handles the end of a link.
func (l *Leader) LinkDown(link Link, cause error) {
	if p := l.peerOn(link); p != nil {
		l.drop(p, cause)
	}
}

// Flush acts on all that has happened since the last call, as one batch.
func (l *Leader) Flush() {
	l.establish()
	if l.err != nil || l.stage != serving {
		return
	}
	if l.unsent.txns > 0 && !l.gathering() {
		l.broadcast()
	}
	l.node.Journal.Postpone(l.unsent.txns)
	l.commit()
	l.confirm()
	l.stepAside()
}

// Tick checks the deadlines.
func (l *Leader) Tick() {
	now, timing := l.node.Now, l.node.Timing
	for _, p := range slices.Clone(l.peers) {
		if p.stage == serving && p.echoed >= p.dueRound && (p.Observer || p.acked >= p.dueZxid) {
			p.dueZxid, p.dueRound, p.deadline = l.sent, l.rounds.started, now+timing.SyncLimit
		}
		if now >= p.deadline {
			l.drop(p, errors.New("it did not keep up within initLimit or syncLimit"))
		}
	}
	switch {
	case l.stage != serving && now >= l.deadline:
		l.Resign(errors.New("no quorum joined within initLimit"))
	case l.stage == serving && l.node.Journal.BusyFor(now) > stallTimeouts*timing.PeerTimeout && l.committed > l.node.Journal.Synced():
		// The others have synced what this member has not, so a new leader would do better.
		l.Resign(errors.New("the leader's disk has stalled"))
	}
}

// stallTimeouts is how many peer timeouts one disk batch may take before the leader suspects its disk.
const stallTimeouts = 3

func (l *Leader) drop(p *Peer, cause error) {
	if l.err != nil {
		return
	}
	p.link.Close()
	l.peers = slices.DeleteFunc(l.peers, func(other *Peer) bool { return other == p })
	l.primary.Dropped(p.ID, cause)
	l.checkQuorum()
}

func (l *Leader) checkQuorum() {
	if l.stage >= syncing && !l.hasQuorum(func(p *Peer) bool { return p.stage > promised || p.stage == promised && !p.Empty }) {
		l.Resign(errors.New("the leader lost its quorum"))
	}
}

// hasQuorum reports whether the leader and the followers that pass the test are a quorum.
func (l *Leader) hasQuorum(test func(*Peer) bool) bool {
	return l.node.Membership.IsQuorum(l.selfOr(test))
}

func (l *Leader) selfOr(test func(*Peer) bool) func(quorum.ServerID) bool {
	return func(id quorum.ServerID) bool {
		p := l.follower(id)
		return id == l.node.ID || p != nil && test(p)
	}
}

// CouldServe reports whether the leader and the followers that it serves are a quorum of c.
func (l *Leader) CouldServe(c *quorum.Config) bool { return c.IsQuorum(l.selfOr((*Peer).Serving)) }

// follower returns a learner whose word counts if it is a voter. Until the leader serves, so does a zkpeer observer's:
// it promises and syncs as a follower does, and cannot otherwise learn of a pending reconfig that needs its vote.
func (l *Leader) follower(id quorum.ServerID) *Peer {
	if p := l.peer(id); p != nil && (!p.Observer || p.Badge.Native && l.stage != serving) {
		return p
	}
	return nil
}

func (l *Leader) peer(id quorum.ServerID) *Peer {
	return l.find(func(p *Peer) bool { return p.ID == id })
}

func (l *Leader) peerOn(link Link) *Peer {
	return l.find(func(p *Peer) bool { return p.link == link })
}

func (l *Leader) find(match func(*Peer) bool) *Peer {
	if i := slices.IndexFunc(l.peers, match); i >= 0 {
		return l.peers[i]
	}
	return nil
}
