package plan

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

const (
	// patience is how long a pod may be unready, and making no progress, before the ensemble counts as stalled.
	// It leaves a cluster autoscaler time to add a node.
	patience = 5 * time.Minute
	// maxExplained bounds a message. The rest are in status.members.
	maxExplained = 3
)

func (v *view) awaitLeader() Step {
	switch down := v.members.where(v.isVoting); {
	case v.leader != nil:
		return Step{}
	case v.quorumLost():
		return v.reportLoss()
	case v.Identity.Founders == 0:
		return v.waitFor(v1alpha1.ReasonNoQuorum, "elect a leader", likeliestCause(down))
	default:
		step := v.waitFor(v1alpha1.ReasonFounding, "found the ensemble", likeliestCause(down))
		if v.Identity.Founders != int(v.Spec.Replicas) {
			step.Message += fmt.Sprintf("; it must serve with %d voters before it can scale, or be deleted, with its claims, and created again", v.Identity.Founders)
		}
		return step
	}
}

// likeliestCause leaves out the members that are only waiting for the silent ones.
func likeliestCause(ms members) members {
	if silent := ms.except((*member).answers); len(silent) > 0 {
		return silent
	}
	return ms
}

func (v *view) awaitMembers() Step {
	down := v.members.except(v.healthy)
	if len(down) == 0 {
		return Step{}
	}
	// A rollout or a replacement is not over until its last member is back.
	reason := v1alpha1.Reason(v.Status.Readiness().Reason)
	if reason != v1alpha1.ReasonRollingOut && reason != v1alpha1.ReasonReplacing {
		reason = v1alpha1.ReasonDegraded
	}
	return v.waitFor(reason, "have every member serving", down)
}

// waitFor says what the operator means to do, who holds it up, and why.
func (v *view) waitFor(reason v1alpha1.Reason, goal string, culprits members) Step {
	step := wait(reason, "waiting to %s", goal)
	var causes []string
	for _, m := range culprits {
		_, trouble := v.diagnose(m)
		causes = append(causes, m.name+" "+cmp.Or(trouble, "has yet to stop"))
		step.Stalled = step.Stalled || v.stuck(m)
	}
	if len(causes) > maxExplained {
		causes = append(causes[:maxExplained], fmt.Sprintf("and %d more", len(causes)-maxExplained))
	}
	if len(causes) > 0 {
		step.Message += ": " + strings.Join(causes, "; ")
	}
	return step
}

func (v *view) stuck(m *member) bool {
	working := m.answers() && (m.Report.State == adminapi.Loading || m.Report.State == adminapi.Syncing)
	overdue := m.exists && (!m.Ready || m.Terminating) && v.Now.Sub(m.Since) > patience
	return m.Failing && !m.Terminating || overdue && !working
}

// diagnose returns a member's state and, unless it is healthy, the rest of a sentence about it.
func (v *view) diagnose(m *member) (v1alpha1.MemberState, string) {
	switch {
	case !m.exists:
		return v1alpha1.StatePending, "has no pod (if that lasts, see kubectl describe statefulset " + v.names.Set(m.Group) + ")"
	case m.Node.Down && !v.linked(m):
		return v1alpha1.StateUnreachable, fmt.Sprintf("is on %s, which is down (if it will not return: kubectl annotate pod %s %s=true)",
			m.Node.Name, m.name, v1alpha1.AnnotationReplace)
	case m.Terminating:
		return v1alpha1.StateStopping, "is stopping"
	case v.fenced(m):
		return v1alpha1.StateStopping, "is from before a recovery, and is fenced off"
	case m.Failing:
		return v1alpha1.StateFailing, "is failing (" + m.Trouble + ")"
	case m.Node.Name == "":
		return v1alpha1.StatePending, "is not scheduled (" + cmp.Or(m.Trouble, "the scheduler has yet to see it") + ")"
	case !m.answers() && m.Ready:
		return v1alpha1.StateUnreachable, fmt.Sprintf("does not answer the operator (check its node, and that port %d is open to the operator, whose debug log has the cause)", render.AdminPort)
	case !m.answers():
		return v1alpha1.StatePending, "is starting (if that lasts, see kubectl describe pod " + m.name + ")"
	}
	return v1alpha1.MemberState(m.Report.State), v.paraphrase(m)
}

func (v *view) paraphrase(m *member) string {
	switch state := m.Report.State; {
	case v.healthy(m) || v.followsOld(m) && m.Ready:
		return ""
	case v.inSync(m) || v.followsOld(m):
		return "is in sync but not yet in the Service"
	case state == adminapi.Serving:
		return "has no link to the leader"
	case state == adminapi.Empty && len(m.Report.WaitingFor) > 0:
		return fmt.Sprintf("has no data, and so no vote, and waits to hear from the members with ids %v", m.Report.WaitingFor)
	case state == adminapi.Empty:
		return "has no data, and so no vote"
	default:
		return "is " + strings.ToLower(string(state))
	}
}

// role is the member's own word, unless the leader's is fresher.
func (v *view) role(m *member) v1alpha1.MemberRole {
	if !m.answers() || m.serves() && v.leader != nil && !v.linked(m) {
		return v1alpha1.RoleUnknown
	}
	if m.Report.Role == adminapi.Leader && !v.leads(m) {
		return v1alpha1.RoleLooking // Elected, but not yet confirmed by a quorum.
	}
	return v1alpha1.MemberRole(m.Report.Role)
}
