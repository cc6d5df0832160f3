package plan

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

const keptElections = 10

// elections adds the present epoch's to those of the status. One that came and went while no operator ran is missed.
func (v *view) elections() []v1alpha1.Election {
	if v.leader == nil || v.leader.Report.LastElection == nil {
		return v.Status.Elections
	}
	won := v.leader.Report.LastElection
	// An ensemble that has been restored may go through the same epochs again.
	list := slices.DeleteFunc(slices.Clone(v.Status.Elections), func(e v1alpha1.Election) bool { return e.Epoch > int64(won.Epoch) })
	if len(list) == 0 || list[len(list)-1].Epoch != int64(won.Epoch) {
		list = append(list, v1alpha1.Election{
			Epoch: int64(won.Epoch), Leader: v.leader.name, Time: metav1.NewTime(won.Ended.Truncate(time.Second)),
			Duration: metav1.Duration{Duration: won.Duration.Round(100 * time.Microsecond)}, Cause: won.Cause,
		})
	}
	for _, m := range v.members.where((*member).answers) {
		if last := m.Report.LastElection; last != nil && last.Epoch == won.Epoch && last.Deposed {
			list[len(list)-1].Cause = last.Cause
		}
	}
	return list[max(len(list)-keptElections, 0):]
}

// handOffOnRequest follows the annotation that asks for another leader.
func (v *view) handOffOnRequest() Step {
	const reason = v1alpha1.ReasonHandingOff
	if v.leader == nil {
		return Step{}
	}
	successor, wanted := v.WantsHandoff(int64(v.leader.Report.Epoch))
	if !wanted || successor == v.leader.name {
		return Step{}
	}
	candidates := v.members.where(v.hasVote).where(v.healthy).except(v.leads).where(func(m *member) bool { return successor == "" || m.name == successor })
	if len(candidates) == 0 || v.leader.Report.Reconfiguring || !v.isQuorum(v.members.where(v.inSync)) {
		return wait(reason, "waiting for a voter in sync that %s=%s allows to lead", v1alpha1.AnnotationHandoff, v.Annotations[v1alpha1.AnnotationHandoff])
	}
	return v.handOff(reason, "it was asked to", candidates)
}
