package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// A live move goes through these memberships, each by one reconfig that names the version it replaces:
//
//	the old one        ours follow, unlisted                 after Check, and after RollBack
//	ours + observers   the old members serve without votes   after Move
//	ours alone         the old members follow, unlisted      after Finish, and halfway through RollBack
//
// A rollback needs the last, because an observer acknowledges nothing, and so cannot help to commit its own vote.

const migrating = v1alpha1.ReasonMigrating

// namesSettle is how long an old member may go on believing that a new pod's name does not exist. It looks the name up
// as the pod starts, which is too soon, and then the cluster's DNS remembers that for up to 30 s and Java for 10 more.
const namesSettle = 45 * time.Second

func (v *view) checkMigration(a *arrival) Step {
	step := v.Bootstrap().Migrate.Step
	if step != v1alpha1.StepCheck && step != v1alpha1.StepMove {
		return stall(migrating, "no move has begun, so spec.bootstrap.migrate.step must be Check or Move")
	}
	var checked adminapi.Checked
	if waiting := run(v, a, v.MigrationCheckTask(), migrating, "checking the old ensemble", &checked); !waiting.Done() {
		return waiting
	}
	if a.origin.Warnings = checked.Warnings; step == v1alpha1.StepCheck {
		return wait(migrating, "the check has passed; waiting for you to set spec.bootstrap.migrate.step to Move")
	}
	a.origin.Stage, a.origin.Membership, a.origin.MaxBuffer = render.Migrating, checked.Membership, checked.MaxBuffer
	return Step{}
}

func (v *view) isMigrating() bool { return v.Identity.Origin.Stage == render.Migrating }

func (v *view) isOurs(server quorum.Member) bool {
	_, ours := v.names.SeatOfServer(server)
	return ours
}

// followsOld reports whether the member serves under a leader from the old ensemble.
func (v *view) followsOld(m *member) bool {
	if !v.isMigrating() || v.leader != nil || v.membership == nil || !m.serves() || m.Report.Leader == nil {
		return false
	}
	leader, listed := v.membership.Member(*m.Report.Leader)
	return listed && !v.isOurs(leader)
}

func (v *view) oldLeads() bool { return slices.ContainsFunc(v.members, v.followsOld) }

// migrate takes a live move one reconfig further. Its step is Done if there is none to make.
func (v *view) migrate() arrival {
	a, old := arrival{origin: v.Identity.Origin}, v.OldMembership()
	switch {
	case !v.isMigrating() || v.Spec.Hibernated:
	case v.Bootstrap().Migrate == nil || old == nil:
		a.step = v.bootstrapRemoved()
	case v.leader == nil && !v.oldLeads():
		a.step = v.waitFor(migrating, "follow a leader", likeliestCause(v.members))
	case slices.ContainsFunc(v.members, func(m *member) bool { return m.serves() && m.Report.Reconfiguring }):
		a.step = wait(migrating, "waiting for a change of membership to commit")
	case v.oldLeads() && !slices.ContainsFunc(v.membership.Members(), v.isOurs) && !v.membership.SameMembers(old):
		// The old ensemble has changed since the check. A rollback must lead to what it is now.
		a.origin.Membership, a.step = v.membership.String(), wait(migrating, "noting the old ensemble's membership")
	case v.Bootstrap().Migrate.Step == v1alpha1.StepCheck:
		a.step = wait(migrating, "the move has begun, and stays as it is until spec.bootstrap.migrate.step is Move or RollBack")
	case v.Bootstrap().Migrate.Step == v1alpha1.StepRollBack:
		a.step = v.rollBack(&a, old)
	default:
		a.step = v.move(&a, old)
	}
	return a
}

func (v *view) move(a *arrival, old *quorum.Config) Step {
	voters := v.members.where(v.hasVote)
	if len(voters) == 0 {
		voters = v.members.where(func(m *member) bool { return m.Group == render.Voters })
	}
	alone, withObservers := v.membershipOf(voters, nil), v.membershipOf(voters, old.Members())
	finish := v.Bootstrap().Migrate.Step == v1alpha1.StepFinish && v.leader != nil
	switch {
	case finish && v.membership.SameMembers(alone):
		a.origin = render.Origin{BootstrapStatus: v1alpha1.BootstrapStatus{Outcome: "moved, live, from " + v.Bootstrap().Migrate.From}}
		return wait(migrating, "the old members have been dropped")
	case finish && v.membership.SameMembers(withObservers):
		return v.changeMembership(a, alone, "dropping the old members")
	case v.membership.SameMembers(withObservers):
		return Step{}
	}
	behind := voters.except(func(m *member) bool {
		return v.healthy(m) || v.followsOld(m) && m.Ready && !m.Terminating && !m.doomed()
	})
	switch {
	case len(behind) > 0:
		return v.waitFor(migrating, "take over the votes", behind)
	case !v.settled(render.Voters):
		return v.waitForSet(migrating, render.Voters)
	case v.oldLeads() && slices.ContainsFunc(voters, func(m *member) bool { return v.Now.Sub(m.Since) < namesSettle }):
		return wait(migrating, "waiting until the pods have been ready for %v, by when the old members can resolve their names", namesSettle)
	}
	return v.changeMembership(a, withObservers, "taking over the votes")
}

func (v *view) rollBack(a *arrival, old *quorum.Config) Step {
	if v.membership.SameMembers(old) {
		return wait(migrating, "the old members have their votes back; move any clients back to them, and then delete this ensemble")
	}
	observes := func(id quorum.ServerID) bool {
		server, listed := v.membership.Member(id)
		return listed && server.Role == quorum.Observer
	}
	dropFirst := slices.ContainsFunc(old.Voters(), observes)
	if v.leader != nil && !old.IsQuorum(func(id quorum.ServerID) bool {
		return slices.ContainsFunc(v.leader.Report.Learners, func(l adminapi.Learner) bool { return l.ID == id && l.Synced && (dropFirst || !l.Observer) })
	}) {
		return wait(migrating, "waiting to roll back until a quorum of the old members %v is in sync", old.Voters())
	}
	if voters := v.members.where(v.hasVote); v.leader != nil && dropFirst && len(voters) > 0 {
		return v.changeMembership(a, v.membershipOf(voters, nil), "having the old members follow, before they get their votes back")
	}
	return v.changeMembership(a, old, "giving the old members their votes back")
}

// membershipOf has at least one voter.
func (v *view) membershipOf(voters members, observers []quorum.Member) *quorum.Config {
	var b quorum.Builder
	for _, server := range observers {
		server.Role = quorum.Observer
		b.Add(server)
	}
	for _, m := range voters {
		b.Add(v.names.Server(m.Seat))
	}
	membership, err := b.Config()
	if err != nil {
		panic(err)
	}
	return membership
}

// changeMembership asks whoever leads: ours through the admin API, and an old member as its client.
func (v *view) changeMembership(a *arrival, next *quorum.Config, doing string) Step {
	if v.leader == nil {
		t := v.ReconfigTask(next, v.membership.Version())
		a.tasks = append(a.tasks, t)
		return v.awaitTask(t, migrating, doing)
	}
	change := adminapi.MembershipChange{Servers: strings.Fields(next.Lines()), From: v.membership.Version()}
	return do(migrating, Reconfigure{Leader: v.leader.Seat, Change: change}, "%s", doing)
}

func (v *view) awaitFinish() Step {
	if !v.isMigrating() {
		return Step{}
	}
	return wait(migrating, "the votes have moved; waiting for you to move the clients to %s, and then set spec.bootstrap.migrate.step to Finish", v.ConnectString())
}

func (v *view) oldLeader() string {
	return fmt.Sprintf("server.%d of the old ensemble", *v.members.where(v.followsOld)[0].Report.Leader)
}
