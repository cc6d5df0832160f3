package election

import (
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// votes reports whether this member backs candidates. A joiner or an observer does, since others may know it to be a voter.
func (e *Election) votes() bool { return e.own.Zxid != wire.NoZxid }

func (e *Election) decide(now time.Duration) {
	if e.phase != looking {
		return
	}
	if n, ok := e.standingLeader(); ok {
		e.settle(n.Vote, n.Round)
		return
	}
	if !e.votes() || e.vote == e.own && !e.electorate.CanLead(e.self) || !e.electorate.IsQuorum(e.backs) || !e.backs(e.vote.Leader) {
		e.decideAt = never
		return
	}
	e.decideAt = min(e.decideAt, now+finalizeWait)
	if now >= e.decideAt || !slices.ContainsFunc(e.electorate.Voters(), e.mayKnowBetter) {
		e.settle(e.vote, e.round)
	}
}

// standingLeader finds a member that says it leads, and that a quorum of others has settled on.
// They may have gone on without a reconfig that this member holds pending, so that one has no say.
func (e *Election) standingLeader() (wire.Notification, bool) {
	for _, leader := range e.electorate.Voters() {
		claim := e.heard[leader]
		if claim.State != wire.Leading || claim.Vote.Leader != leader {
			continue
		}
		if e.electorate.IsActiveQuorum(func(id quorum.ServerID) bool {
			n := e.heard[id]
			return n.State != wire.Looking && n.Vote.Leader == leader && n.Vote.Epoch == claim.Vote.Epoch ||
				id == e.self && e.owesSupport(claim)
		}) {
			return claim, true
		}
	}
	return wire.Notification{}, false
}

// owesSupport reports whether this member counts itself in for an Apache leader that it would vote for, and without which
// there is no quorum. Apache does not notice that a voter has left the round that elected it, and waits out initLimit.
func (e *Election) owesSupport(claim wire.Notification) bool {
	others := func(id quorum.ServerID) bool { return id == e.self || id != claim.Vote.Leader && e.connected[id] }
	return !claim.Badge.Native && e.votes() && beats(claim.Vote, e.own) && !e.electorate.IsActiveQuorum(others)
}

// backs reports whether a member has this one's vote in this round.
func (e *Election) backs(id quorum.ServerID) bool {
	n, heard := e.heard[id]
	return id == e.self || heard && n.Round == e.round && n.Vote == e.vote
}

func (e *Election) mayKnowBetter(id quorum.ServerID) bool {
	n, heard := e.heard[id]
	empty := heard && n.Vote.Zxid == wire.NoZxid
	return e.connected[id] && !e.lost[id] && e.electorate.CanLead(id) && !empty && !e.backs(id)
}

// Stuck reports whether this round can come to nothing, so that the member should look again now instead of timing out.
// Once the leader serves, its links say that better, and this is no longer worth asking.
func (e *Election) Stuck() bool {
	switch {
	case e.phase == paused || e.appointed:
		return false
	case e.phase == looking:
		return e.vote != e.own && (!e.connected[e.vote.Leader] || e.resendEvery == lastResend)
	case e.vote.Leader == e.self:
		return !e.electorate.IsQuorum(e.supports)
	default:
		return !e.supports(e.vote.Leader)
	}
}

// supports reports whether a member's last word was for the leader that this one has settled on.
func (e *Election) supports(id quorum.ServerID) bool {
	n := e.heard[id]
	return e.backs(id) || n.State != wire.Looking && n.Vote.Leader == e.vote.Leader
}

// AllEmpty reports whether this member is a voter and every other voter is looking too, with no transaction.
// Only then can an empty member know that it has forgotten nothing.
func (e *Election) AllEmpty() bool {
	voters := e.electorate.Voters()
	return e.phase == looking && slices.Contains(voters, e.self) && !slices.ContainsFunc(voters, func(id quorum.ServerID) bool {
		n, heard := e.heard[id]
		return id != e.self && (!heard || n.State != wire.Looking || n.Vote.Zxid > 0)
	})
}

// LatestEpoch returns the latest epoch in any vote that this member has heard since it began to look.
func (e *Election) LatestEpoch() (latest wire.Epoch) {
	for _, n := range e.heard {
		latest = max(latest, n.Vote.Epoch)
	}
	return latest
}

// Unheard lists the other voters that have said nothing since this member began to look.
func (e *Election) Unheard() []quorum.ServerID {
	return slices.DeleteFunc(slices.Clone(e.electorate.Voters()), func(id quorum.ServerID) bool {
		_, heard := e.heard[id]
		return heard || id == e.self
	})
}
