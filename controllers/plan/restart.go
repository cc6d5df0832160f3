package plan

import (
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
)

// graceToRecover is how long a running member may be unready before a rollout gives up waiting for it.
const graceToRecover = 30 * time.Second

// rollOut restarts one outdated member: followers first, then observers, and the leader last.
func (v *view) rollOut() Step {
	const reason = v1alpha1.ReasonRollingOut
	outdated := v.members.where(v.outdated).except((*member).doomed)
	if len(outdated) == 0 || v.leader == nil {
		return Step{}
	}
	// A member that clients cannot reach anyway, because a sidecar fails, goes before the rest.
	unready := outdated.where(v.inSync).except(v.healthy)
	next := slices.Concat(unready.except(v.leads), unready, outdated.except(v.leads), outdated)[0]
	if !v.inSync(next) {
		return v.waitFor(reason, "roll out", v.members.except(v.healthy))
	}
	if blocked := v.clearToStop(reason, next, v.members); !blocked.Done() {
		return blocked
	}
	return v.restart(next, "it is out of date")
}

// clearToStop returns what must happen before a member that is in sync may stop, or the zero Step if nothing must.
// The members in among must be up, the member must not lead, and its StatefulSet must be ready to replace it.
func (v *view) clearToStop(reason v1alpha1.Reason, m *member, among members) Step {
	up := v.healthy
	if !m.Ready {
		up = v.inSync
	}
	others := among.except(func(other *member) bool { return other.Seat == m.Seat })
	switch down, wary := others.except(up), among.except(v.trustsAuthority); {
	case len(down) > 0:
		return v.waitFor(reason, "stop "+m.name, down)
	case !v.settled(m.Group):
		return v.waitForSet(reason, m.Group)
	case len(wary) > 0:
		return wait(reason, "waiting to stop %s until the kubelet has given %s the new CA certificate", m.name, wary[0].name)
	case !v.hasVote(m) || len(v.membership.Voters()) == 1:
		return Step{}
	case v.leader.Report.Reconfiguring || !v.isQuorum(others):
		return wait(reason, "waiting to stop %s until the other pods are sure to hold a quorum", m.name)
	case v.leads(m):
		return v.handOff(reason, "it is about to stop", others.where(v.hasVote))
	}
	return Step{}
}

// restartBroken restarts an outdated member that is of no use as it is. That is how a bad change is undone.
func (v *view) restartBroken() Step {
	// A member that may yet recover is not given a revision that has failed on another.
	doubtful := slices.ContainsFunc(v.members, func(m *member) bool {
		return m.exists && !v.outdated(m) && (!m.answers() || v.leader != nil && !v.inSync(m))
	})
	for _, m := range v.members.where(v.outdated).except(v.fenced) {
		// With no leader, nobody can be replaced, and this member's data may be what is missing. Its request ends with its pod.
		replaceable := m.losingClaim() || m.Replace && v.leader != nil
		if m.Ready || m.Terminating || m.serves() || v.linked(m) || replaceable || !v.settled(m.Group) {
			continue
		}
		if m.Failing || m.Node.Name == "" || !doubtful && !m.Node.Down && v.Now.Sub(m.Since) > graceToRecover {
			return v.restart(m, "it is out of date and not serving")
		}
	}
	return Step{}
}

func (v *view) restart(m *member, because string) Step {
	return do(v1alpha1.ReasonRollingOut, Evict{m.Seat, m.UID}, "restarting %s, because %s", m.name, because)
}

// replace wipes one member that a person has asked to have replaced, while the others hold all that it held.
func (v *view) replace() Step {
	var steps []Step
	doomed := slices.Concat(v.members, v.surplus).where((*member).doomed)
	for _, m := range slices.Concat(doomed.except(v.leads), doomed.where(v.leads)) {
		steps = append(steps, v.replaceMember(m))
	}
	return choose(steps...)
}

func (v *view) replaceMember(m *member) Step {
	const reason = v1alpha1.ReasonReplacing
	others := v.members.except(func(other *member) bool { return other.Seat == m.Seat })
	action := Replace{
		Evict:  Evict{m.Seat, m.UID},
		Claims: slices.DeleteFunc(slices.Clone(m.claims), func(c Claim) bool { return c.Terminating }),
		Force:  m.Node.Down && !m.answers() && !v.linked(m),
	}
	switch {
	case v.hasVote(m) && len(v.membership.Voters()) == 1:
		return stall(reason, "%s holds the only copy of the data, so it cannot be replaced; scale to 3 voters first", m.name)
	case !v.isQuorum(others.where(v.inSync)):
		return v.waitFor(reason, "replace "+m.name, others.where(v.isVoting).except(v.inSync))
	case m.Terminating && len(action.Claims) == 0 && !action.Force:
		return v.waitFor(reason, "replace "+m.name, members{m})
	case v.inSync(m):
		if losing := others.where(v.hasVote).where((*member).losingClaim); len(losing) > 0 && !m.losingClaim() {
			return wait(reason, "waiting to replace %s until %s, whose claim is deleted, has a new one", m.name, losing[0].name)
		}
		if blocked := v.clearToStop(reason, m, v.members.where(v.hasVote)); !blocked.Done() {
			return blocked
		}
	}
	return do(reason, action, "replacing %s and its volumes", m.name)
}

// drain moves the leadership off a cordoned node before the leader is evicted.
func (v *view) drain() Step {
	if v.leader == nil || !v.leader.Node.Cordoned || v.leader.Report.Reconfiguring || !v.isQuorum(v.members.where(v.inSync)) {
		return Step{}
	}
	// A successor that would soon have to hand back is no use.
	successors := v.members.where(v.hasVote).where(v.healthy).where(v.wanted).except(func(m *member) bool {
		return m.Node.Cordoned || m.doomed() || v.outdated(m) && !v.outdated(v.leader)
	})
	if len(successors) == 0 {
		return Step{}
	}
	return v.handOff(v1alpha1.ReasonDraining, "its node is cordoned", successors)
}

// handOff picks the candidate that is likely to stay longest.
func (v *view) handOff(reason v1alpha1.Reason, because string, candidates members) Step {
	if len(candidates) == 0 {
		return stall(reason, "%s should hand off, because %s, but no other voter can lead", v.leader.name, because)
	}
	for _, leavesSoon := range []func(*member) bool{
		func(m *member) bool { return !v.wanted(m) }, (*member).doomed, v.outdated, func(m *member) bool { return m.Node.Cordoned },
	} {
		if better := candidates.except(leavesSoon); len(better) > 0 {
			candidates = better
		}
	}
	to := candidates[0]
	return do(reason, Handoff{Leader: v.leader.Seat, To: to.Seat}, "handing off from %s to %s, because %s", v.leader.name, to.name, because)
}

func (v *view) waitForSet(reason v1alpha1.Reason, g render.Group) Step {
	return wait(reason, "waiting for the StatefulSet %s to be updated", v.names.Set(g))
}
