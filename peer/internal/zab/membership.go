package zab

import (
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Membership is the configuration in force, and the next one if the log holds a reconfig not known to be committed.
// While there are two, every quorum must be one in both.
type Membership struct {
	Active, Pending *quorum.Config
}

// IsQuorum reports whether the members for which in is true can decide.
func (m *Membership) IsQuorum(in func(quorum.ServerID) bool) bool {
	return m.Active.IsQuorum(in) && (m.Pending == nil || m.Pending.IsQuorum(in))
}

// IsActiveQuorum reports whether they could decide if no reconfig were pending.
func (m *Membership) IsActiveQuorum(in func(quorum.ServerID) bool) bool { return m.Active.IsQuorum(in) }

// CanLead reports whether id has a vote with weight in either configuration.
func (m *Membership) CanLead(id quorum.ServerID) bool {
	return m.Active.CanLead(id) || m.Pending != nil && m.Pending.CanLead(id)
}

// IsObserver reports whether id is to learn only what is committed.
func (m *Membership) IsObserver(id quorum.ServerID) bool {
	member, listed := m.Active.Member(id)
	return listed && member.Role == quorum.Observer && !m.CanLead(id)
}

// Voters returns those of both configurations.
func (m *Membership) Voters() []quorum.ServerID {
	if m.Pending == nil {
		return m.Active.Voters()
	}
	both := slices.Concat(m.Active.Voters(), m.Pending.Voters())
	slices.Sort(both)
	return slices.Compact(both)
}

// Members returns those of both configurations, with the active one's line where both have one.
// A member that votes in either is a participant.
func (m *Membership) Members() []quorum.Member {
	members := slices.Clone(m.Active.Members())
	if m.Pending != nil {
		for _, next := range m.Pending.Members() {
			if i := slices.IndexFunc(members, func(listed quorum.Member) bool { return listed.ID == next.ID }); i < 0 {
				members = append(members, next)
			} else if next.Role == quorum.Participant {
				members[i].Role = next.Role
			}
		}
	}
	return members
}

// pendingAt returns the zxid of the pending reconfig, which is its version.
func (m *Membership) pendingAt() (wire.Zxid, bool) {
	if m.Pending == nil {
		return 0, false
	}
	return wire.Zxid(m.Pending.Version()), true
}

// agreed returns the highest value that a quorum of c has reached, or zero.
func agreed[T ~int64](c *quorum.Config, reached func(quorum.ServerID) T) (best T) {
	for _, candidate := range c.Voters() {
		value := reached(candidate)
		if value > best && c.IsQuorum(func(id quorum.ServerID) bool { return reached(id) >= value }) {
			best = value
		}
	}
	return best
}
