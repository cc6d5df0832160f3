package plan

import (
	"slices"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// links moves one stage on once every member has come up at the present one. The new stage is a new revision,
// so an ordinary rollout does the rest. A server that is not one of our pods keeps the stage where it is.
func (v *view) links() render.Links {
	upToDate := func(m *member) bool { return v.healthy(m) && !v.outdated(m) && v.settled(m.Group) }
	foreign := func(server quorum.Member) bool { return !v.isOurs(server) }
	if v.leader == nil || v.isMigrating() || v.Spec.Hibernated || len(v.surplus) > 0 || len(v.members.except(upToDate)) > 0 || slices.ContainsFunc(v.membership.Members(), foreign) {
		return v.Identity.Links
	}
	return v.Identity.Links.Next()
}

func (v *view) awaitSecureLinks() Step {
	if v.Identity.Links == render.LinksSecure {
		return Step{}
	}
	return wait(v1alpha1.ReasonRollingOut, "moving the members' links from the stage %v to %v", v.Identity.Links, v.Identity.Links.Next())
}

// trustsAuthority reports whether the member would accept a pod that started now, and the operator.
func (v *view) trustsAuthority(m *member) bool {
	return m.answers() && m.Report.Certificate != nil && slices.Contains(m.Report.Certificate.Authorities, v.Authority)
}

// refreshCertificates spares the minute or so that a kubelet otherwise takes to update a mounted Secret.
func (v *view) refreshCertificates() []Action {
	var chores []Action
	version := v.Identity.CertificatesVersion()
	for _, m := range v.members {
		if m.exists && !m.Terminating && m.Certificates != version {
			chores = append(chores, RefreshCertificates{m.Seat, m.UID, version})
		}
	}
	return chores
}
