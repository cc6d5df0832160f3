// Package election is Fast Leader Election, as a state machine with no clock or socket of its own.
//
// An election only has to name a leader that is likely to succeed. What makes leadership safe is ZAB's epoch quorums,
// so this decides as soon as no better vote can be on its way, and gives up a result as soon as it loses its support.
package election

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const (
	// finalizeWait bounds the wait for a connected voter that has not agreed yet.
	finalizeWait = 200 * time.Millisecond
	firstResend  = 200 * time.Millisecond
	lastResend   = 3200 * time.Millisecond
	never        = time.Duration(math.MaxInt64)
)

// Electorate says who decides. While a reconfig is pending, a quorum means one in both memberships.
type Electorate interface {
	Voters() []quorum.ServerID
	CanLead(quorum.ServerID) bool
	IsObserver(quorum.ServerID) bool
	IsQuorum(in func(quorum.ServerID) bool) bool
	// IsActiveQuorum leaves a pending reconfig out of account.
	IsActiveQuorum(in func(quorum.ServerID) bool) bool
}

type phase int

const (
	paused phase = iota
	looking
	settled
)

// Election is one member's part in choosing leaders, for as long as it runs. It starts paused.
type Election struct {
	self       quorum.ServerID
	electorate Electorate
	send       func(to quorum.ServerID, n wire.Notification)

	phase     phase
	round     wire.Round
	own, vote wire.Vote
	appointed bool
	connected map[quorum.ServerID]bool
	// lost has the voters that have not spoken since a connection ended. A frozen one's kernel still takes new ones.
	lost map[quorum.ServerID]bool
	// heard has each connected member's latest word since this one began to look.
	heard map[quorum.ServerID]wire.Notification

	decideAt, resendAt, resendEvery time.Duration
}

// New returns the election of member self, which speaks through send.
func New(self quorum.ServerID, electorate Electorate, send func(to quorum.ServerID, n wire.Notification)) *Election {
	return &Election{
		self: self, electorate: electorate, send: send,
		connected: map[quorum.ServerID]bool{}, lost: map[quorum.ServerID]bool{}, heard: map[quorum.ServerID]wire.Notification{},
	}
}

// Pause withdraws the member from the election until [Election.Look]: it answers nobody.
func (e *Election) Pause() { e.phase = paused }

// Look starts a new round for a member with the given history. With NoZxid it has no vote, and can only join others.
func (e *Election) Look(epoch wire.Epoch, last wire.Zxid, now time.Duration) {
	e.phase, e.appointed = looking, false
	e.round++
	e.own = wire.Vote{Leader: e.self, Zxid: last, Epoch: epoch}
	if last != wire.NoZxid && !slices.Contains(e.electorate.Voters(), e.self) {
		e.own = wire.Vote{Leader: math.MinInt64, Zxid: math.MinInt64, Epoch: math.MinInt64}
	}
	clear(e.heard)
	e.resendEvery, e.resendAt = firstResend, now+firstResend
	e.back(e.own)
	e.decide(now)
}

// Appoint settles on the successor that an Apache leader named when a reconfig removed it.
func (e *Election) Appoint(v wire.Vote) {
	e.appointed = true
	e.settle(v, e.round)
}

// Established records the epoch in which the member now serves, which is what joiners compare.
func (e *Election) Established(epoch wire.Epoch) {
	e.vote.Epoch = epoch
	e.broadcast()
}

// Leader returns the result, if there is one.
func (e *Election) Leader() (quorum.ServerID, bool) { return e.vote.Leader, e.phase == settled }

// Connected records a new connection to a member, and tells it where this one stands.
func (e *Election) Connected(id quorum.ServerID) {
	e.connected[id] = true
	if e.phase != paused {
		e.tell(id)
	}
	if e.phase == looking && e.votes() {
		e.reconsider(id)
	}
}

// reconsider backs a candidate that was out of reach when a voter spoke for it. The others would wait for this vote.
func (e *Election) reconsider(candidate quorum.ServerID) {
	for _, from := range e.electorate.Voters() {
		n := e.heard[from]
		if n.State == wire.Looking && n.Round == e.round && n.Vote.Leader == candidate && e.electorate.CanLead(from) && e.prefers(n.Vote, e.vote) {
			e.back(n.Vote)
		}
	}
}

// Disconnected forgets what a member has said: it may come back having forgotten it too.
func (e *Election) Disconnected(id quorum.ServerID, now time.Duration) {
	delete(e.connected, id)
	delete(e.heard, id)
	if e.electorate.CanLead(id) {
		e.lost[id] = true
	}
	e.decide(now)
}

// Receive handles a notification.
func (e *Election) Receive(from quorum.ServerID, n wire.Notification, now time.Duration) {
	delete(e.lost, from)
	if e.phase == paused {
		return
	}
	e.heard[from] = n
	switch {
	case n.State != wire.Looking:
	case e.phase == settled:
		e.tell(from)
	case !e.votes() || !e.electorate.CanLead(from):
	case n.Vote.Zxid != wire.NoZxid:
		e.count(from, n)
	case e.electorate.CanLead(e.self):
		e.tell(from) // An empty member needs to hear from everyone.
	}
	e.decide(now)
}

// Tick resends and decides when it is time to.
func (e *Election) Tick(now time.Duration) {
	if e.phase == looking && now >= e.resendAt {
		e.resendEvery = min(2*e.resendEvery, lastResend)
		e.resendAt = now + e.resendEvery
		e.broadcast()
	}
	e.decide(now)
}

// count compares the ballot of a voter that has no leader either with this member's.
func (e *Election) count(from quorum.ServerID, n wire.Notification) {
	switch {
	case n.Round > e.round:
		e.round = n.Round
		if e.prefers(n.Vote, e.own) {
			e.back(n.Vote)
		} else {
			e.back(e.own)
		}
	case n.Round == e.round && e.prefers(n.Vote, e.vote):
		e.back(n.Vote)
	case e.electorate.CanLead(e.self) && (n.Round < e.round || beats(e.vote, n.Vote)):
		e.tell(from) // The sender needs to catch up, and should not wait for a resend to do it.
	}
}

// prefers reports whether a voter's candidate is better than the present one. It may be a member that only a
// pending reconfig names, which the voter knows of and this member does not. One out of reach is no use, however good.
func (e *Election) prefers(v, present wire.Vote) bool {
	weightless := slices.Contains(e.electorate.Voters(), v.Leader) && !e.electorate.CanLead(v.Leader)
	noCandidate := present == e.own && !e.electorate.CanLead(e.self)
	return e.connected[v.Leader] && !weightless && (noCandidate || beats(v, present))
}

func (e *Election) back(v wire.Vote) {
	e.vote, e.decideAt = v, never
	e.broadcast()
}

func (e *Election) settle(v wire.Vote, round wire.Round) {
	e.phase, e.vote, e.round = settled, v, round
	e.broadcast()
}

func (e *Election) broadcast() {
	for _, id := range slices.Sorted(maps.Keys(e.connected)) {
		e.tell(id)
	}
}

func (e *Election) tell(to quorum.ServerID) {
	n := wire.Notification{State: wire.Following, Vote: e.vote, Round: e.round}
	switch {
	case e.phase == looking:
		n.State = wire.Looking
	case e.vote.Leader == e.self:
		n.State = wire.Leading
	case e.electorate.IsObserver(e.self):
		n.State = wire.Observing
	}
	e.send(to, n)
}

// beats orders votes by epoch, then zxid, then server ID.
func beats(a, b wire.Vote) bool {
	switch {
	case a.Epoch != b.Epoch:
		return a.Epoch > b.Epoch
	case a.Zxid != b.Zxid:
		return a.Zxid > b.Zxid
	default:
		return a.Leader > b.Leader
	}
}
