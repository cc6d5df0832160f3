package plan

import (
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

// Action is something for the operator to do. One that destroys an object carries the object's UID,
// so that a stale view cannot destroy its successor.
type Action interface{ action() }

// Evict restarts a member, within the disruption budget.
type Evict struct {
	Seat render.Seat
	UID  types.UID
}

// Remove deletes a pod that a recovery has fenced off. No budget applies, since it counts for nothing.
type Remove Evict

// Replace deletes a member's claims, and then evicts its pod.
type Replace struct {
	Evict
	Claims []Claim
	// Force removes the pod without waiting for its node, which is down.
	Force bool
}

// Handoff has the leader step aside.
type Handoff struct{ Leader, To render.Seat }

// Reconfigure has the leader replace the membership.
type Reconfigure struct {
	Leader render.Seat
	Change adminapi.MembershipChange
}

// CreateChroot has the leader create a node.
type CreateChroot struct {
	Leader render.Seat
	Chroot adminapi.Chroot
}

// Relabel sets a pod's labels.
type Relabel struct {
	Seat   render.Seat
	UID    types.UID
	Labels Labels
}

// RefreshCertificates has a pod's kubelet update its files now.
type RefreshCertificates struct {
	Seat    render.Seat
	UID     types.UID
	Version string
}

// AdoptClaim labels and marks a claim that was made by someone else, or before the last recovery.
type AdoptClaim struct {
	Seat   render.Seat
	Volume render.Volume
}

// GrowClaim asks for a larger volume.
type GrowClaim struct {
	Claim Claim
	Size  resource.Quantity
}

// OwnClaim ties a claim's life to the ensemble's, or unties it.
type OwnClaim struct {
	Claim Claim
	Owned bool
}

// DeleteClaim deletes a claim whose member has been scaled away.
type DeleteClaim struct{ Claim Claim }

func (Evict) action()               {}
func (Remove) action()              {}
func (Replace) action()             {}
func (Handoff) action()             {}
func (Reconfigure) action()         {}
func (CreateChroot) action()        {}
func (Relabel) action()             {}
func (RefreshCertificates) action() {}
func (AdoptClaim) action()          {}
func (GrowClaim) action()           {}
func (OwnClaim) action()            {}
func (DeleteClaim) action()         {}
