package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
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
	// Tasks are under their names.
	Tasks      map[string]Task
	Former     Former
	Backups    []v1alpha1.ZKBackup
	Recoveries []v1alpha1.ZKRecovery
}

// Task is the pod of a [render.Task].
type Task struct {
	Succeeded bool
	// Output is its report, once it has succeeded.
	Output string
	// Failures counts its runs that failed, and Error is what the last of them said.
	Failures int
	Error    string
	// Trouble is Kubernetes' word on why it has not started.
	Trouble string
}

// Former is what another ensemble has left under this one's names. It is looked for only before this one has members.
type Former struct {
	Claims []FormerClaim
	// Running names an object that runs the old servers, or could again. It is empty if there is none.
	Running string
	// ClusterIP is that of the old Service, if that is still there.
	ClusterIP string
	// DeletesClaims means that Pravega's operator would delete the claims with its ensemble.
	DeletesClaims bool
}

// FormerClaim is a data claim that is not the operator's.
type FormerClaim struct {
	Seat render.Seat
	// Of is empty unless its labels are a known predecessor's.
	Of v1alpha1.Predecessor
	// Doomed means that it is being deleted, or would be with its owner.
	Doomed      bool
	HasLogClaim bool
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
	// Recoveries is how many the ensemble had been through when the pod was made.
	Recoveries int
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
	// Recoveries is how many it has been marked with.
	Recoveries int
	// Capacity is zero until the claim is bound.
	Requested, Capacity resource.Quantity
}
