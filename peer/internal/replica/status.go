package replica

import (
	"cmp"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/internal/zab"
)

// Status returns the member's report on itself. The read lock is enough.
func (r *Replica) Status() adminapi.Status {
	s := r.Standing()
	s.Membership = r.node.Membership.Active.String()
	if leader, decided := r.election.Leader(); decided {
		s.Leader = &leader
	}
	if r.primary != nil {
		s.Learners = learners(r.primary.leader)
	} else if r.learner == nil && r.node.Empty {
		s.WaitingFor = r.election.Unheard()
	}
	return s
}

// Standing returns the part of [Replica.Status] that names no other member, and allocates nothing.
func (r *Replica) Standing() adminapi.Status {
	n := &r.node
	s := adminapi.Status{
		ID: n.ID, Role: adminapi.Looking, State: adminapi.Syncing, Epoch: n.CurrentEpoch, Zxid: min(n.History.Applied(), n.Position()),
		Reconfiguring: n.Membership.Pending != nil, LastElection: r.lastElection,
	}
	switch {
	case r.primary != nil:
		s.Role = adminapi.Leader
	case r.learner != nil && r.learner.Observer():
		s.Role = adminapi.Observer
	case r.learner != nil:
		s.Role = adminapi.Follower
	case n.Empty:
		s.State = adminapi.Empty
	default:
		s.State, s.Logged = adminapi.Electing, n.Position()
	}
	switch {
	case r.stopping:
		s.State = adminapi.Stopping
	case r.service == serving || r.primary != nil && r.primary.leader.Established():
		s.State = adminapi.Serving
	}
	return s
}

func learners(leader *zab.Leader) (list []adminapi.Learner) {
	for _, p := range leader.Peers() {
		list = append(list, adminapi.Learner{ID: p.ID, Observer: p.Observer, Synced: p.Serving()})
	}
	slices.SortFunc(list, func(a, b adminapi.Learner) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

// ReadOnly reports whether the member serves reads without a leader. The read lock is enough.
func (r *Replica) ReadOnly() bool { return r.service == readOnly }

// Holding reports whether the member is keeping its clients waiting through an election. The read lock is enough.
func (r *Replica) Holding() bool { return r.service == held || r.service == resuming }

// LeaderStats is what a leader counts.
type LeaderStats struct {
	// The sizes of its proposals.
	Last, Min, Max int
	PendingSyncs   int
}

// LeaderStats returns zero unless the member leads. The read lock is enough.
func (r *Replica) LeaderStats() LeaderStats {
	if r.primary == nil {
		return LeaderStats{}
	}
	stats := r.primary.stats
	stats.PendingSyncs = r.primary.leader.Confirming()
	return stats
}

// ResetLeaderStats forgets the sizes of past proposals.
func (r *Replica) ResetLeaderStats() {
	if r.primary != nil {
		r.primary.stats = LeaderStats{}
	}
}

// ExpiresIn returns how long a session has left, which only a leader knows. The read lock is enough.
func (r *Replica) ExpiresIn(id wire.SessionID) (time.Duration, bool) {
	if r.primary == nil || r.primary.tracker == nil {
		return 0, false
	}
	deadline, tracked := r.primary.tracker.Deadline(id)
	return deadline - r.node.Now, tracked
}

// Membership returns the configurations that count now. The read lock is enough.
func (r *Replica) Membership() zab.Membership { return r.node.Membership }

// State returns the tree and its watches, which are good for as long as the lock is held.
func (r *Replica) State() *state.State { return r.state }
