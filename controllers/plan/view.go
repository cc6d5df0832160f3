package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// view is an observation with its first conclusions drawn.
type view struct {
	Observed
	names    render.Names
	revision string
	// leader is nil unless a member says that it leads and serves.
	leader *member
	// membership is the leader's, or else the newest that any member reports, or else nil.
	membership *quorum.Config
	shape      render.Shape
	// members are those that should have a pod, and surplus those that should not but do.
	members, surplus members
}

// member is a seat and whatever is in it.
type member struct {
	render.Seat
	Pod
	name   string
	id     quorum.ServerID
	exists bool
	claims []Claim
}

type members []*member

func newView(o Observed) *view {
	v := &view{Observed: o, names: render.NamesOf(o.ZKEnsemble), revision: o.Revision()}
	var present members
	for _, s := range slices.SortedFunc(maps.Keys(o.Pods), v.byID) {
		present = append(present, v.member(s))
	}
	for _, m := range present.where((*member).answers) {
		v.hear(m)
	}
	v.shape.Pods = map[render.Group]int{render.Voters: v.voterPods(present), render.Observers: v.observerPods()}
	for _, g := range render.Groups {
		for _, s := range g.Seats(v.shape.Pods[g]) {
			v.members = append(v.members, v.member(s))
		}
	}
	v.surplus = present.where(func(m *member) bool { return m.Ordinal >= v.shape.Pods[m.Group] })
	for _, m := range v.members.where(v.isVoting) {
		v.shape.Voting = append(v.shape.Voting, m.Seat)
	}
	return v
}

func (v *view) byID(a, b render.Seat) int { return cmp.Compare(v.names.ID(a), v.names.ID(b)) }

func (v *view) member(s render.Seat) *member {
	m := &member{Seat: s, name: v.names.Pod(s), id: v.names.ID(s)}
	m.Pod, m.exists = v.Pods[s]
	if m.Report != nil && (m.Report.Instance != string(m.UID) || v.fenced(m)) {
		m.Report = nil // An earlier pod of this name, another that had this address, or one from before a recovery.
	}
	for _, c := range v.Claims {
		if c.Seat == s {
			m.claims = append(m.claims, c)
		}
	}
	return m
}

// hear takes in one member's report. Of two leaders, the one of the earlier epoch has been deposed.
func (v *view) hear(m *member) {
	if m.serves() || m.Report.Zxid > 0 {
		v.Identity.Founders = 0
	}
	membership, err := quorum.Parse(m.Report.Membership)
	switch {
	case err != nil: // A member that is still loading has none.
	case m.serves() && m.Report.Role == adminapi.Leader && (v.leader == nil || m.Report.Epoch > v.leader.Report.Epoch):
		v.leader, v.membership = m, membership
	case v.leader == nil && (v.membership == nil || membership.Version() > v.membership.Version()):
		v.membership = membership
	}
}

func (m *member) answers() bool { return m.Report != nil }
func (m *member) serves() bool  { return m.answers() && m.Report.State == adminapi.Serving }
func (m *member) isEmpty() bool { return m.answers() && m.Report.State == adminapi.Empty }

// doomed reports whether the member's data is to be deleted.
func (m *member) doomed() bool { return m.Replace || m.losingClaim() }

func (m *member) losingClaim() bool {
	// A claim does not wait for an unscheduled pod, so that deletion needs no help.
	return m.Node.Name != "" && slices.ContainsFunc(m.claims, func(c Claim) bool { return c.Terminating })
}

func (v *view) leads(m *member) bool { return v.leader != nil && v.leader.Seat == m.Seat }

// linked is the leader's word that the member is alive and has caught up.
func (v *view) linked(m *member) bool {
	return v.leads(m) || v.leader != nil &&
		slices.ContainsFunc(v.leader.Report.Learners, func(l adminapi.Learner) bool { return l.ID == m.id && l.Synced })
}

// inSync reports whether the member can be counted on: it and the leader both say so, and its pod is staying.
func (v *view) inSync(m *member) bool {
	return v.linked(m) && m.serves() && m.Report.Epoch == v.leader.Report.Epoch && !m.Terminating
}

// healthy reports whether the member is in sync and clients can reach it.
func (v *view) healthy(m *member) bool { return v.inSync(m) && m.Ready && m.Labels.InService }

func (v *view) outdated(m *member) bool { return m.exists && m.Revision != v.revision }

func (v *view) hasVote(m *member) bool { return v.membership != nil && v.membership.IsVoter(m.id) }

// wanted reports whether the spec has a seat for the member.
func (v *view) wanted(m *member) bool { return m.Ordinal < v.wantedIn(m.Group) }

func (v *view) wantedIn(g render.Group) int {
	if g == render.Observers {
		return int(v.Spec.Observers)
	}
	return int(v.Spec.Replicas)
}

// isVoting reports whether the member has a vote or may be given one at any moment.
func (v *view) isVoting(m *member) bool {
	return m.Group == render.Voters && (v.leader == nil || v.leader.Report.Reconfiguring || v.hasVote(m) || v.wanted(m) && v.inSync(m))
}

func (v *view) isQuorum(ms members) bool { return v.leader != nil && v.wouldBeQuorum(ms) }

func (v *view) wouldBeQuorum(ms members) bool {
	return v.membership != nil && v.membership.IsQuorum(func(id quorum.ServerID) bool {
		return slices.ContainsFunc(ms, func(m *member) bool { return m.id == id })
	})
}

// settled reports whether the group's StatefulSet is as planned, so that a pod that goes will come back right.
func (v *view) settled(g render.Group) bool {
	return v.Sets[g] == Set{Pods: v.shape.Pods[g], Revision: v.revision, Current: true}
}

func (ms members) where(keep func(*member) bool) members {
	return slices.DeleteFunc(slices.Clone(ms), func(m *member) bool { return !keep(m) })
}

func (ms members) except(drop func(*member) bool) members {
	return slices.DeleteFunc(slices.Clone(ms), drop)
}
