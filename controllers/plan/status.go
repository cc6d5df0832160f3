package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
)

// Outcome is what came of following a plan.
type Outcome struct {
	// Step is the plan's, or else what went wrong.
	Step Step
	// Chroots are the paths that were created.
	Chroots []string
}

// Status returns the status to report. It equals the observed one if nothing has changed.
func Status(o Observed, outcome Outcome) v1alpha1.ZKEnsembleStatus {
	v := newView(o)
	inSync := v.members.where(v.hasVote).where(v.inSync)
	s := v1alpha1.ZKEnsembleStatus{
		ObservedGeneration: v.Generation,
		Epoch:              v.lastEpoch(),
		Backup:             v.backupStatus(),
		Bootstrap:          v.bootstrapStatus(),
		Replicas:           v.Status.Replicas,
		ReadyReplicas:      int32(len(inSync)),
		FailuresTolerated:  v.failuresTolerated(inSync),
		ConnectString:      v.ConnectString(),
		ClientsFrom:        v.ClientsFrom(),
		Selector:           labels.FormatLabels(v.names.Selector(render.Voters)),
		Elections:          v.elections(),
		ConfigWarnings:     v.ConfigWarnings(),
		Conditions:         slices.Clone(v.Status.Conditions),
	}
	if v.leader != nil {
		s.Leader, s.Epoch, s.Replicas = v.leader.name, int64(v.leader.Report.Epoch), int32(len(v.membership.Voters()))
	}
	if !v.arrive().step.Done() {
		v.members = nil // There are to be none yet.
	}
	for _, m := range slices.Concat(v.members, v.surplus) {
		state, trouble := v.diagnose(m)
		s.Members = append(s.Members, v1alpha1.MemberStatus{
			Name: m.name, ID: int64(m.id), Role: v.role(m), State: state, Node: m.Node.Name, Zone: m.Node.Zone, Image: m.Image, Message: trouble,
		})
		if older(m.Image, v.OperatorImage) {
			s.OnOlderImage = append(s.OnOlderImage, m.name)
		}
	}
	for _, c := range v.Spec.Chroots {
		if slices.Contains(v.Status.Chroots, c.Path) || slices.Contains(outcome.Chroots, c.Path) {
			s.Chroots = append(s.Chroots, c.Path)
		}
	}
	for _, c := range append(v.progress(outcome.Step), v.availability()) {
		c.ObservedGeneration, c.LastTransitionTime = v.Generation, metav1.NewTime(v.Now)
		meta.SetStatusCondition(&s.Conditions, c)
	}
	return s
}

// failuresTolerated takes nodes away, the fullest first, for as long as a quorum is left.
func (v *view) failuresTolerated(inSync members) int32 {
	byNode := map[string]members{}
	for _, m := range inSync {
		byNode[m.Node.Name] = append(byNode[m.Node.Name], m)
	}
	nodes := slices.SortedFunc(maps.Values(byNode), func(a, b members) int { return cmp.Compare(len(b), len(a)) })
	var lost int32
	for int(lost) < len(nodes) && v.isQuorum(slices.Concat(nodes[lost+1:]...)) {
		lost++
	}
	return lost
}

func condition(kind string, holds bool, reason v1alpha1.Reason, message string) metav1.Condition {
	c := metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: string(reason), Message: message}
	if holds {
		c.Status = metav1.ConditionTrue
	}
	return c
}

func (v *view) availability() metav1.Condition {
	const kind = v1alpha1.ConditionAvailable
	switch {
	case v.leader != nil:
		return condition(kind, true, v1alpha1.ReasonServing, v.leader.name+" leads a quorum")
	case v.oldLeads():
		return condition(kind, true, v1alpha1.ReasonServing, v.oldLeader()+" leads a quorum")
	case v.Spec.Hibernated:
		return condition(kind, false, v1alpha1.ReasonHibernated, "the ensemble is hibernated")
	}
	waiting := choose(v.arrive().step, v.awaitLeader())
	return condition(kind, false, waiting.Reason, waiting.Message)
}

// progress returns Ready, Reconciling and Stalled, as kstatus and therefore Flux read them.
func (v *view) progress(step Step) []metav1.Condition {
	ready, working := step.Done(), !step.Done() && !step.Stalled
	switch {
	case v.Spec.Paused:
		ready, working, step = false, false, wait(v1alpha1.ReasonPaused, "the operator changes nothing until spec.paused is false")
	case ready && v.Spec.Hibernated:
		step = wait(v1alpha1.ReasonHibernated, "no pods run, and the data is kept")
	case ready:
		step = wait(v1alpha1.ReasonServing, "every member is up to date and serving")
	}
	conditions := []metav1.Condition{
		condition(v1alpha1.ConditionReady, ready, step.Reason, step.Message),
		condition(v1alpha1.ConditionReconciling, working, step.Reason, ""),
		condition(v1alpha1.ConditionStalled, step.Stalled, step.Reason, ""),
	}
	for i := range conditions {
		if conditions[i].Status == metav1.ConditionTrue {
			conditions[i].Message = step.Message
		}
	}
	return conditions
}

// older compares the tags of two images. It is false unless both are versions.
func older(image, than string) bool {
	a, b := versionOf(image), versionOf(than)
	return a != nil && b != nil && a.LessThan(b)
}

func versionOf(image string) *version.Version {
	name, _, _ := strings.Cut(image, "@")
	v, _ := version.ParseSemantic(name[strings.LastIndexByte(name, ':')+1:])
	return v
}
