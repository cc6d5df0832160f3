package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

// A recovery takes effect with one write, of the Secret. From then on every pod is fenced off: it is out of the Service, its word
// is not heard, and its successor belongs to a new life of the ensemble. The survivor restarts first, as the only voter.
// The others then set their files aside, and join it as in any scaling.

func (m *member) isElecting() bool { return m.answers() && m.Report.State == adminapi.Electing }

// fenced reports whether the member's pod is from before the last recovery.
func (v *view) fenced(m *member) bool { return m.exists && m.Recoveries < v.Identity.Recovery.Count }

// lastEpoch is that of the last leader. Members remember it even if the status has been lost.
func (v *view) lastEpoch() int64 {
	epoch := v.Status.Epoch
	for _, m := range v.members.where((*member).isElecting) {
		epoch = max(epoch, int64(m.Report.Epoch))
	}
	return epoch
}

// quorumLost is certain, not likely: so many voters say that they are empty that the rest can never elect.
func (v *view) quorumLost() bool {
	if v.leader != nil || v.membership == nil || v.Identity.Founders > 0 || v.Identity.Recovery.Pending || v.isMigrating() {
		return false
	}
	empty := v.members.where((*member).isEmpty)
	if v.membership.Version() == 0 && len(empty)+len(v.members.where((*member).isElecting)) < len(v.members) {
		return false // That membership is only zoo.cfg's, and a silent member may know better.
	}
	return len(v.membership.Voters()) <= len(v.members) && !v.wouldBeQuorum(v.members.except((*member).isEmpty))
}

func (v *view) reportLoss() Step {
	const reason = v1alpha1.ReasonQuorumLost
	if len(v.members.except((*member).isEmpty)) == 0 {
		return stall(reason, "no member has any data, and the operator will do nothing; bring the volumes back, or restore a backup into a new ensemble")
	}
	return stall(reason, "a majority of the voters have lost their data, and the operator will do nothing; bring their volumes back or, "+
		"to go on without the writes that only they held, create a ZKRecovery with the spec {ensemble: %s, epoch: %d}", v.Name, v.lastEpoch())
}

// recover judges each open request. It returns the recovery to store, and the requests whose status has changed.
func (v *view) recover() (render.Recovery, []v1alpha1.ZKRecovery) {
	last := v.Identity.Recovery
	last.Pending = last.Pending && v.leader == nil
	var changed []v1alpha1.ZKRecovery
	for _, request := range v.Recoveries {
		if request.Status.Phase.Final() {
			continue
		}
		var status v1alpha1.ZKRecoveryStatus
		if request.UID != last.Request {
			var survivor *member
			if survivor, status = v.chooseSurvivor(request.Spec, last.Pending); survivor != nil {
				last = render.Recovery{Count: last.Count + 1, Request: request.UID, Survivor: survivor.Seat, Zxid: survivor.Report.Logged, Pending: true}
			}
		}
		if request.UID == last.Request {
			status = v1alpha1.ZKRecoveryStatus{
				Phase: v1alpha1.PhaseSucceeded, Survivor: v.names.Pod(last.Survivor), Zxid: last.Zxid.String(), Message: "the survivor leads, and the other members join it",
			}
			if last.Pending {
				status.Phase, status.Message = v1alpha1.PhaseRunning, "restarting the survivor as the only voter"
			}
		}
		if status != request.Status {
			request.Status = status
			changed = append(changed, request)
		}
	}
	return last, changed
}

// chooseSurvivor returns a voter whose history is the latest that is left, or else why it cannot.
func (v *view) chooseSurvivor(request v1alpha1.ZKRecoverySpec, busy bool) (*member, v1alpha1.ZKRecoveryStatus) {
	no := func(phase v1alpha1.Phase, format string, args ...any) (*member, v1alpha1.ZKRecoveryStatus) {
		return nil, v1alpha1.ZKRecoveryStatus{Phase: phase, Message: fmt.Sprintf(format, args...)}
	}
	abandoned := func(m *member) bool { return slices.Contains(request.Abandon, m.name) }
	holders := v.members.where((*member).isElecting)
	unheard := v.members.except((*member).isElecting).except((*member).isEmpty).except(abandoned)
	// A voter that answers is no worse a survivor for having been given up.
	candidates := holders.except(func(m *member) bool {
		return abandoned(m) && (m.doomed() || m.Terminating || m.Group == render.Observers)
	})
	switch {
	case v.leader != nil:
		return no(v1alpha1.PhaseFailed, "refused, because %s leads a quorum", v.leader.name)
	case v.Identity.Founders > 0 || v.Identity.Origin.Stage != render.Arrived:
		return no(v1alpha1.PhaseFailed, "refused, because the ensemble has yet to be founded or to finish moving in")
	case busy || request.Epoch < v.lastEpoch() || len(unheard) == 0 && len(holders) > 0 && request.Epoch != v.lastEpoch():
		return no(v1alpha1.PhaseFailed, "refused, because another recovery is under way or this one is for another outage: the last epoch is %d", v.lastEpoch())
	case len(unheard) > 0:
		return no(v1alpha1.PhasePending, "waiting for %s to say how far its history goes; if it never will, add it to spec.abandon", unheard[0].name)
	case v.wouldBeQuorum(holders):
		return no(v1alpha1.PhasePending, "waiting, because enough members have their data to elect a leader with no loss; check the network between them")
	case len(candidates) == 0:
		return no(v1alpha1.PhasePending, "waiting for a member that has data; if there is none, restore a backup into a new ensemble")
	}
	// The order is that of an election. Of equals the first wins, and voters come first.
	best := slices.MaxFunc(candidates, func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.Report.Epoch, b.Report.Epoch), cmp.Compare(a.Report.Logged, b.Report.Logged))
	})
	if best.Group == render.Observers || best.doomed() || best.Terminating {
		return no(v1alpha1.PhasePending, "%s has the latest history, up to zxid %v, but is an observer or is being deleted; "+
			"restore its claim into a new ensemble, or add it to spec.abandon", best.name, best.Report.Logged)
	}
	return best, v1alpha1.ZKRecoveryStatus{}
}

// fence removes the pods from before a recovery. Until the survivor leads, the others keep their files as they are.
func (v *view) fence() Step {
	const reason = v1alpha1.ReasonRecovering
	due := v.members.where(v.fenced)
	if r := v.Identity.Recovery; r.Pending && v.leader == nil {
		survivor := v.member(r.Survivor)
		if due = (members{survivor}); !v.fenced(survivor) || survivor.Terminating {
			return v.waitFor(reason, "restart from the survivor", due)
		} else if survivor.doomed() {
			return stall(reason, "the survivor's claim is being deleted, and would go with the pod %s; copy it first", survivor.name)
		}
	}
	if due = due.except(func(m *member) bool { return m.Terminating }); len(due) == 0 {
		return Step{}
	}
	m := due[0]
	if !v.settled(m.Group) {
		return v.waitForSet(reason, m.Group)
	}
	return do(reason, Remove{m.Seat, m.UID}, "restarting %s, because the ensemble has been recovered", m.name)
}
