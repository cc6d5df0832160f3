package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

// arrival is one round's work on spec.bootstrap.
type arrival struct {
	origin render.Origin
	tasks  []render.Task
	step   Step
}

// arrive does what must come before any member. Its step is Done once the members may start.
func (v *view) arrive() arrival {
	a, b := arrival{origin: v.Identity.Origin}, v.Bootstrap()
	stage := a.origin.Stage
	// A member would take a predecessor's files for its own, or refuse them.
	theirs := slices.IndexFunc(v.Former.Claims, func(c FormerClaim) bool { return c.Of != "" })
	// A member that joins takes its leader's history in place of its own. Only a restore's own claim is looked into first.
	unknown := slices.IndexFunc(v.Former.Claims, func(c FormerClaim) bool {
		return stage == render.Checking || stage == render.Restoring && c.Seat != render.Seat{Group: render.Voters}
	})
	switch {
	case stage != render.Adopting && theirs >= 0:
		c := v.Former.Claims[theirs]
		a.step = stall(v1alpha1.ReasonNameTaken, "the claim %s holds another ensemble's data; give this one another name, or create it again with spec.bootstrap.adopt.from: %s",
			v.names.Claim(render.DataVolume, c.Seat), c.Of)
	case unknown >= 0:
		a.step = stall(v1alpha1.ReasonNameTaken, "the claim %s was not made by this operator, and its data would be overwritten; delete it, or give this ensemble another name",
			v.names.Claim(render.DataVolume, v.Former.Claims[unknown].Seat))
	case v.Spec.Bootstrap != nil && v.Identity.Founders > 0:
		a.step = stall(v1alpha1.ReasonNameTaken, "an earlier ensemble of this name was never founded; delete this one with its claims, and create it again")
	case stage == render.Arrived || stage == render.Migrating:
	case stage == render.Restoring && b.Restore != nil:
		a.step = v.restore(&a)
	case stage == render.Adopting && b.Adopt != nil:
		a.step = v.adopt(&a)
	case stage == render.Checking && b.Migrate != nil:
		a.step = v.checkMigration(&a)
	default:
		a.step = v.bootstrapRemoved()
	}
	return a
}

func (v *view) bootstrapRemoved() Step {
	return stall(v1alpha1.ReasonInvalidSpec, "spec.bootstrap was removed or changed while the ensemble was %s; delete the ensemble, which keeps its claims, and create it again as it was",
		v.Identity.Origin.Stage)
}

// run asks for a task. Its step is Done once the task has succeeded, and then the result has been filled in.
func run[T adminapi.Restored | adminapi.Checked](v *view, a *arrival, t render.Task, reason v1alpha1.Reason, doing string, result *T) Step {
	a.tasks = append(a.tasks, t)
	if !v.Tasks[t.Name].Succeeded {
		return v.awaitTask(t, reason, doing)
	}
	if err := json.Unmarshal([]byte(v.Tasks[t.Name].Output), result); err != nil {
		return stall(reason, "%s: the pod %s left no report (%v); delete it to try again", doing, t.Name, err)
	}
	return Step{}
}

func (v *view) awaitTask(t render.Task, reason v1alpha1.Reason, doing string) Step {
	switch seen := v.Tasks[t.Name]; {
	case seen.Error != "":
		return stall(reason, "%s: %s (it is tried again; for that to be now: kubectl delete pod %s)", doing, seen.Error, t.Name)
	case seen.Trouble != "":
		return wait(reason, "%s: the pod %s has not started: %s", doing, t.Name, seen.Trouble)
	default:
		return wait(reason, "%s, in the pod %s", doing, t.Name)
	}
}

func (v *view) restore(a *arrival) Step {
	from := v.Bootstrap().Restore
	source := render.Location(from.BackupPlace)
	if from.File != "" {
		source = from.File + " in " + source
	}
	var done adminapi.Restored
	if step := run(v, a, v.RestoreTask(), v1alpha1.ReasonRestoring, "restoring "+source, &done); !step.Done() {
		return step
	}
	a.origin.Stage, a.origin.Warnings = render.Arrived, done.Warnings
	a.origin.Outcome = fmt.Sprintf("restored %d nodes, as of zxid %v, from %s", done.Nodes, done.Zxid, source)
	return Step{}
}

func (v *view) adopt(a *arrival) Step {
	const reason = v1alpha1.ReasonAdopting
	a.origin.ClusterIP = cmp.Or(v.Former.ClusterIP, a.origin.ClusterIP)
	if step := v.vetFormerClaims(); !step.Done() {
		return step
	}
	if v.Former.Running != "" {
		var checked adminapi.Checked
		if step := run(v, a, v.AdoptionCheckTask(), reason, "checking the old ensemble", &checked); !step.Done() {
			return step
		}
		a.origin.Warnings = checked.Warnings
		return wait(reason, "the check has passed; waiting for you to remove the old ensemble, but not its claims (%s is still there)", v.Former.Running)
	}
	var steps []Step
	var newest adminapi.Restored
	for _, c := range v.Former.Claims {
		var done adminapi.Restored
		steps = append(steps, run(v, a, v.AdoptTask(c.Seat, c.HasLogClaim), reason, "copying "+v.names.Claim(render.DataVolume, c.Seat), &done))
		if done.Zxid >= newest.Zxid {
			newest = done
		}
	}
	if step := choose(steps...); !step.Done() {
		return step
	}
	a.origin.Stage, a.origin.Warnings = render.Arrived, slices.Concat(a.origin.Warnings, newest.Warnings)
	a.origin.Outcome = fmt.Sprintf("adopted %d nodes, as of zxid %v, from the claims of %s", newest.Nodes, newest.Zxid, a.origin.Adopted)
	return Step{}
}

// vetFormerClaims insists on one claim for each voter, and no more: a write may be on any majority of the old members.
func (v *view) vetFormerClaims() Step {
	const reason = v1alpha1.ReasonAdopting
	from, claims := v.names.Predecessor(), v.Former.Claims
	for i, s := range render.Voters.Seats(max(int(v.Spec.Replicas), len(claims))) {
		switch name := v.names.Claim(render.DataVolume, s); {
		case i >= len(claims) || claims[i].Seat != s:
			return stall(reason, "there is no claim %s to adopt; the name and spec.replicas must be those of the old StatefulSet", name)
		case i >= int(v.Spec.Replicas):
			return stall(reason, "the claim %s is beyond spec.replicas; raise that to the old ensemble's size, or delete the claim if it is left from a larger one", name)
		case claims[i].Of != "" && claims[i].Of != from:
			return stall(reason, "the claim %s has the labels of %s, not of %s", name, claims[i].Of, from)
		case claims[i].Doomed:
			return stall(reason, "the claim %s is being deleted, or has an owner with which it would be; set its retention to Retain first", name)
		}
	}
	switch {
	case v.Former.DeletesClaims:
		return stall(reason, "to delete the ZookeeperCluster would delete its claims; set its spec.persistence.reclaimPolicy to Retain first")
	case from == v1alpha1.Pravega && !v.ChoseSkipACL():
		return stall(reason, `Pravega's operator sets skipACL=yes, so ACLs that do nothing there would refuse clients here; set skipACL in spec.config to "yes", or to "no" to enforce them`)
	}
	return Step{}
}

func (v *view) bootstrapStatus() v1alpha1.BootstrapStatus {
	status := v.Identity.Origin.BootstrapStatus
	if v.Spec.Bootstrap != nil && v.Identity.Origin.Stage == render.Arrived && status.Outcome == "" {
		status.Outcome = "nothing was taken in, because the claims already held this ensemble's data"
	}
	return status
}
