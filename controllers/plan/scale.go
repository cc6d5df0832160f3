package plan

import (
	"maps"
	"slices"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

// voterPods gives a joiner its pod before its vote, and takes a leaver's vote before its pod.
func (v *view) voterPods(present members) int {
	current, needed := v.currentPods(render.Voters), v.podsInMembership(render.Voters)
	present = present.where(func(m *member) bool { return m.Group == render.Voters })
	switch {
	case v.Spec.Hibernated:
		return 0
	case v.Identity.Founders > 0:
		// Founders with different lists of each other could found two ensembles.
		return v.Identity.Founders
	case current > 0 && len(present) == current && len(present.except((*member).isEmpty)) == 0:
		return max(current, v.votersWithClaims()) // The data can only be on claims that have no pod.
	case v.leader == nil && current > 0:
		return max(current, needed)
	case v.leader != nil && (v.leader.Report.Reconfiguring || !v.isQuorum(present.where(v.inSync))):
		return max(current, needed, v.wantedIn(render.Voters)) // The membership is in doubt, so no pod goes.
	default:
		return max(needed, v.wantedIn(render.Voters))
	}
}

// observerPods follows the membership, so that an observer knows what it is from its first moment.
func (v *view) observerPods() int {
	switch {
	case v.Spec.Hibernated:
		return 0
	case v.leader == nil:
		return min(v.wantedIn(render.Observers), v.currentPods(render.Observers))
	default:
		return min(v.wantedIn(render.Observers), v.podsInMembership(render.Observers))
	}
}

// currentPods is the size of the group's StatefulSet, or what that was if it is missing.
func (v *view) currentPods(g render.Group) int {
	if set, exists := v.Sets[g]; exists {
		return min(set.Pods, render.MaxSeats)
	}
	return podsToSeat(g, slices.DeleteFunc(slices.Collect(maps.Keys(v.Pods)), func(s render.Seat) bool { return v.Pods[s].Terminating }))
}

func (v *view) podsInMembership(g render.Group) int {
	if v.membership == nil {
		return 0
	}
	var seats []render.Seat
	for _, server := range v.membership.Members() {
		if s, ours := v.names.SeatOfServer(server); ours {
			seats = append(seats, s)
		}
	}
	return podsToSeat(g, seats)
}

func (v *view) votersWithClaims() int {
	var seats []render.Seat
	for _, c := range v.Claims {
		seats = append(seats, c.Seat)
	}
	return podsToSeat(render.Voters, seats)
}

// podsToSeat is the size of the smallest StatefulSet that fills those of the seats that are in its group.
func podsToSeat(g render.Group, seats []render.Seat) int {
	n := 0
	for _, s := range seats {
		if s.Group == g {
			n = max(n, s.Ordinal+1)
		}
	}
	return n
}

func (v *view) shrinks() bool {
	return slices.ContainsFunc(render.Groups, func(g render.Group) bool { return v.shape.Pods[g] < v.currentPods(g) })
}

// scale brings the membership to the spec, in one change for the observers and one for the voters.
func (v *view) scale() Step {
	if v.leader == nil || v.isMigrating() {
		return Step{}
	}
	if v.leader.Report.Reconfiguring {
		return wait(v1alpha1.ReasonScaling, "waiting for a change of membership to commit")
	}
	seated := map[render.Group][]render.Seat{}
	for _, server := range v.membership.Members() {
		s, ours := v.names.SeatOfServer(server)
		if !ours || server.Role != v.names.Server(s).Role {
			return stall(v1alpha1.ReasonScaling, "the membership holds %v, which the operator did not put there; remove it by reconfig", server)
		}
		seated[s.Group] = append(seated[s.Group], s)
	}
	voters, observers := render.Voters.Seats(int(v.Spec.Replicas)), render.Observers.Seats(int(v.Spec.Observers))
	switch {
	case !slices.Equal(seated[render.Observers], observers):
		return do(v1alpha1.ReasonScaling, v.reconfigure(seated[render.Voters], observers),
			"changing the number of observers from %d to %d", len(seated[render.Observers]), len(observers))
	case !slices.Equal(seated[render.Voters], voters):
		return v.changeVoters(v.reconfigure(voters, observers))
	case len(v.surplus) > 0:
		return v.waitFor(v1alpha1.ReasonScaling, "finish scaling down", v.surplus)
	}
	return Step{}
}

func (v *view) changeVoters(change Reconfigure) Step {
	const reason = v1alpha1.ReasonScaling
	future := v.members.where(func(m *member) bool { return m.Group == render.Voters && v.wanted(m) })
	switch behind := future.except(v.healthy); {
	case len(behind) > 0:
		return v.waitFor(reason, "change the voters", behind)
	case !v.isQuorum(v.members.where(v.inSync)):
		return v.waitFor(reason, "change the voters", v.members.where(v.hasVote).except(v.inSync))
	case len(future) < len(v.membership.Voters()) && len(future.where((*member).doomed)) > 0:
		return wait(reason, "waiting to scale down until %s has been replaced", future.where((*member).doomed)[0].name)
	case !v.settled(render.Voters):
		return v.waitForSet(reason, render.Voters)
	case len(future.where(v.hasVote)) == 0:
		// A recovery has left the only vote in a seat that is to go. Its successors need theirs before it can hand off.
		both := append(render.Voters.Seats(len(future)), v.leader.Seat)
		return do(reason, v.reconfigure(both, render.Observers.Seats(int(v.Spec.Observers))), "giving votes to the successors of %s", v.leader.name)
	case !v.wanted(v.leader):
		return v.handOff(reason, "it is leaving", future.where(v.hasVote))
	}
	return do(reason, change, "changing the number of voters from %d to %d", len(v.membership.Voters()), len(future))
}

func (v *view) reconfigure(voters, observers []render.Seat) Reconfigure {
	change := adminapi.MembershipChange{From: v.membership.Version()}
	for _, s := range slices.Concat(voters, observers) {
		change.Servers = append(change.Servers, v.names.Server(s).String())
	}
	return Reconfigure{Leader: v.leader.Seat, Change: change}
}

func (v *view) hibernate() Step {
	if len(v.surplus) > 0 {
		return v.waitFor(v1alpha1.ReasonHibernated, "hibernate", v.surplus)
	}
	return Step{}
}

// hasLeft reports whether the seat is out of the spec, out of a membership that is beyond doubt, and empty.
func (v *view) hasLeft(s render.Seat) bool {
	m := v.member(s)
	if m.exists || v.wanted(m) || v.Spec.Hibernated || !v.isQuorum(v.members.where(v.inSync)) {
		return false
	}
	return s.Ordinal >= max(v.shape.Pods[s.Group], v.currentPods(s.Group), v.podsInMembership(s.Group))
}
