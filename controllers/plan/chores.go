package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

func (v *view) relabel() []Relabel {
	var changes []Relabel
	for _, m := range slices.Concat(v.members, v.surplus) {
		want := Labels{Role: render.RoleLabel(v.role(m)), InService: v.inService(m)}
		if m.exists && want != m.Labels {
			changes = append(changes, Relabel{m.Seat, m.UID, want})
		}
	}
	return changes
}

// inService covers the 45 seconds that Kubernetes takes to notice a dead node. Once the pod is unready
// the label is restored, so that the member's return does not depend on the operator.
func (v *view) inService(m *member) bool {
	if v.fenced(m) {
		return false
	}
	if v.leader == nil && m.Ready && !m.serves() {
		return m.Labels.InService
	}
	return v.leader == nil || !m.Ready || m.Terminating || v.linked(m)
}

func (v *view) tendClaims() []Action {
	var chores []Action
	volumes := render.Volumes(v.Spec.Storage)
	owned := v.Spec.Storage.WhenDeleted == v1alpha1.Delete
	for _, c := range v.Claims {
		switch {
		case c.Terminating:
		case v.Spec.Storage.WhenScaled == v1alpha1.Delete && v.hasLeft(c.Seat):
			chores = append(chores, DeleteClaim{c})
		case c.Owned != owned:
			chores = append(chores, OwnClaim{c, owned})
		case v.tooSmall(c) && c.Requested.Cmp(volumes[c.Volume].Size) < 0:
			chores = append(chores, GrowClaim{c, volumes[c.Volume].Size})
		}
	}
	for _, m := range v.members.where((*member).answers) {
		for _, volume := range slices.Sorted(maps.Keys(volumes)) {
			if !slices.ContainsFunc(m.claims, func(c Claim) bool { return c.Volume == volume && c.Recoveries >= v.Identity.Recovery.Count }) {
				chores = append(chores, AdoptClaim{m.Seat, volume})
			}
		}
	}
	return chores
}

// tooSmall reports whether a claim that is in use is bound to less than the spec asks for.
func (v *view) tooSmall(c Claim) bool {
	return c.Seat.Ordinal < v.shape.Pods[c.Seat.Group] && !c.Capacity.IsZero() &&
		c.Capacity.Cmp(render.Volumes(v.Spec.Storage)[c.Volume].Size) < 0
}

func (v *view) awaitVolumes() Step {
	if i := slices.IndexFunc(v.Claims, v.tooSmall); i >= 0 {
		return wait(v1alpha1.ReasonGrowingVolumes, "waiting for the claim %s to grow; if its driver cannot grow a volume in use, ask for a restart",
			v.names.Claim(v.Claims[i].Volume, v.Claims[i].Seat))
	}
	return Step{}
}

func (v *view) missingChroots() []v1alpha1.Chroot {
	return slices.DeleteFunc(slices.Clone(v.Spec.Chroots), func(c v1alpha1.Chroot) bool { return slices.Contains(v.Status.Chroots, c.Path) })
}

// createChroots puts ancestors first, since one that was made for a descendant would not get its own ACL.
func (v *view) createChroots() []Action {
	if v.leader == nil || v.Spec.Hibernated {
		return nil
	}
	var chores []Action
	missing := v.missingChroots()
	for _, c := range missing {
		if slices.ContainsFunc(missing, func(other v1alpha1.Chroot) bool { return strings.HasPrefix(c.Path, other.Path+"/") }) {
			continue
		}
		chroot := adminapi.Chroot{Path: c.Path}
		for _, entry := range c.ACL {
			chroot.ACL = append(chroot.ACL, adminapi.ACL(entry))
		}
		chores = append(chores, CreateChroot{v.leader.Seat, chroot})
	}
	return chores
}

func (v *view) awaitChroots() Step {
	if missing := v.missingChroots(); len(missing) > 0 {
		return wait(v1alpha1.ReasonCreatingChroot, "creating %s", missing[0].Path)
	}
	return Step{}
}
