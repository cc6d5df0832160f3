// Package plan decides, from what was observed of an ensemble, what to do next and what to report.
// It is pure and remembers nothing, so the operator may die between any two steps.
package plan

import (
	"fmt"
	"slices"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
)

// Plan is what to do, in the order of its fields.
type Plan struct {
	// Labels keep the Services true to the ensemble, and so are due even if nothing else can be done.
	Labels []Relabel
	// Identity must be stored before the objects are applied: founding is forbidden before any scaling.
	Identity render.Identity
	Shape    render.Shape
	// Tasks are those that should have a pod.
	Tasks []render.Task
	// Recoveries are the requests that have a new status.
	Recoveries []v1alpha1.ZKRecovery
	// Step is the one thing that may bear on the quorum.
	Step Step
	// Chores bear neither on the quorum nor on each other.
	Chores []Action
	// Risky means that this plan may be followed only if it was made from uncached objects and fresh reports.
	Risky bool
}

// Step is something to do or, without an Action, something to wait for. The zero Step means that all is well.
type Step struct {
	Reason  v1alpha1.Reason
	Message string
	Action  Action
	// Stalled means that the wait is unlikely to end without a person.
	Stalled bool
}

// Done reports whether there is nothing to do or to wait for.
func (s Step) Done() bool { return s.Reason == "" }

func do(reason v1alpha1.Reason, a Action, format string, args ...any) Step {
	return Step{Reason: reason, Action: a, Message: fmt.Sprintf(format, args...)}
}

func wait(reason v1alpha1.Reason, format string, args ...any) Step {
	return do(reason, nil, format, args...)
}

func stall(reason v1alpha1.Reason, format string, args ...any) Step {
	return Step{Reason: reason, Message: fmt.Sprintf(format, args...), Stalled: true}
}

// Next plans one round of work.
func Next(o Observed) Plan {
	v := newView(o)
	a := v.arrive()
	var p Plan
	if o.Identity.Origin = a.origin; a.step.Done() {
		p = newView(o).tend()
	} else {
		p = Plan{Identity: o.Identity, Shape: render.Shape{Withheld: true}, Tasks: a.tasks, Step: a.step}
	}
	p.Identity.Recovery, p.Recoveries = v.recover()
	p.Risky = p.Risky || v.isTurningPoint(p)
	return p
}

// isTurningPoint reports whether the plan starts a task, or says something that cannot be taken back.
func (v *view) isTurningPoint(p Plan) bool {
	was, is := v.Identity, p.Identity
	return is.Links != was.Links || is.Recovery != was.Recovery || is.Origin.Stage != was.Origin.Stage || is.Origin.Membership != was.Origin.Membership ||
		len(p.Recoveries) > 0 || slices.ContainsFunc(p.Tasks, func(t render.Task) bool { _, exists := v.Tasks[t.Name]; return !exists })
}

// tend plans for an ensemble that may have members.
func (v *view) tend() Plan {
	p := Plan{Labels: v.relabel(), Identity: v.Identity, Shape: v.shape, Chores: slices.Concat(v.refreshCertificates(), v.tendClaims(), v.createChroots())}
	migration := v.migrate()
	p.Identity.Links, p.Identity.Origin, p.Tasks = v.links(), migration.origin, migration.tasks
	if v.leader != nil {
		p.Identity.Origin.ClusterIP = ""
	}
	if v.Spec.Hibernated {
		p.Step = v.hibernate()
	} else {
		p.Step = choose(v.fence(), v.replace(), v.restartBroken(), migration.step, v.awaitLeader(), v.drain(), v.handOffOnRequest(), v.scale(), v.rollOut(),
			v.awaitMembers(), v.awaitFinish(), v.awaitSecureLinks(), v.awaitChroots(), v.awaitVolumes())
	}
	p.Risky = p.Step.Action != nil || v.shrinks() || slices.ContainsFunc(p.Chores, destroys) || v.midElection()
	return p
}

// midElection reports whether the lack of a leader is news. An election takes milliseconds, and the
// members' reports of it arrive one by one, so it is worth a second look before the alarm is raised.
func (v *view) midElection() bool {
	return v.leader == nil && (v.Status.Leader != "" || len(v.members.where((*member).serves)) > 0)
}

func destroys(a Action) bool {
	_, is := a.(DeleteClaim)
	return is
}

// choose returns the first step that acts, or else the first that waits. Each step checks for itself that
// it is safe, so a concern that must wait holds up no other.
func choose(steps ...Step) Step {
	var first Step
	for _, s := range steps {
		if s.Action != nil {
			return s
		}
		if first.Done() {
			first = s
		}
	}
	return first
}
