package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

// Observed is all that a plan is made from.
type Observed struct {
	render.Ensemble
	// OperatorImage is the zkpeer image that this operator gives to new ensembles.
	OperatorImage string
	// Authority is the fingerprint of the CA that vouches for the operator and for any pod that starts now.
	Authority string
	Now       time.Time
	Sets      map[render.Group]Set
	Pods      map[render.Seat]Pod
	Claims    []Claim
}

// Set is a StatefulSet.
type Set struct {
	Pods     int
	Revision string
	// Current means that the StatefulSet controller has seen this spec, and so will act on no older one.
	Current bool
}

// Pod is a member's pod.
type Pod struct {
	UID      types.UID
	Revision string
	Image    string
	// Certificates is the version that the kubelet was last told of.
	Certificates string
	// Node is the zero value until the pod is scheduled.
	Node        Node
	Ready       bool
	Terminating bool
	// Since is when the pod was created, last changed its readiness, or was due to have terminated.
	Since time.Time
	// Failing means that a container cannot start or keeps exiting.
	Failing bool
	// Trouble is Kubernetes' word on why the pod is failing or unscheduled.
	Trouble string
	Labels  Labels
	// Replace is a person's request to replace the member.
	Replace bool
	// Report is the member's own word, or nil if it is not answering.
	Report *adminapi.Status
}

// Labels are the labels of a pod that the operator keeps up to date.
type Labels struct {
	Role      string
	InService bool
}

// Node is the node of a pod.
type Node struct {
	Name, Zone string
	Cordoned   bool
	// Down means that Kubernetes has lost touch with the node, or no longer knows it.
	Down bool
}

// Claim is one of a member's claims.
type Claim struct {
	Seat        render.Seat
	Volume      render.Volume
	UID         types.UID
	Terminating bool
	// Owned means that the claim will be deleted with the ensemble.
	Owned bool
	// Capacity is zero until the claim is bound.
	Requested, Capacity resource.Quantity
}
