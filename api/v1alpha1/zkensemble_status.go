package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// ZKEnsembleStatus is what the operator last saw. Nothing in it moves with a client's write.
//
// +kubebuilder:validation:Optional
type ZKEnsembleStatus struct {
	// ObservedGeneration is that of the spec that the conditions speak of.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Leader is the leader's pod. It is empty while there is none.
	Leader string `json:"leader,omitempty"`

	// Epoch is that of the last leader seen. It rises with each election.
	Epoch int64 `json:"epoch,omitempty"`

	// Replicas is the number of voters in the membership.
	// +optional
	Replicas int32 `json:"replicas"`

	// ReadyReplicas is the number of voters that serve, in sync with the leader.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// FailuresTolerated is how many nodes can fail now, whichever they are, without the loss of the quorum.
	// +optional
	FailuresTolerated int32 `json:"failuresTolerated"`

	// ConnectString is the address for clients inside the cluster.
	ConnectString string `json:"connectString,omitempty"`

	// ClientsFrom says whom the NetworkPolicy admits to the clients' ports.
	ClientsFrom string `json:"clientsFrom,omitempty"`

	// Selector matches the voters' pods, for the scale subresource.
	Selector string `json:"selector,omitempty"`

	// Members lists the voters, then the observers.
	// +listType=map
	// +listMapKey=name
	Members []MemberStatus `json:"members,omitempty"`

	// Elections are the last ten that the operator saw, oldest first.
	// +listType=atomic
	Elections []Election `json:"elections,omitempty"`

	// OnOlderImage lists the members whose image has a lower version than the operator's own zkpeer image.
	// +listType=atomic
	OnOlderImage []string `json:"onOlderImage,omitempty"`

	// ConfigWarnings name the keys of spec.config that are unknown or have no effect.
	// +listType=atomic
	ConfigWarnings []string `json:"configWarnings,omitempty"`

	// Chroots lists the declared chroots that have been created.
	// +listType=atomic
	Chroots []string `json:"chroots,omitempty"`

	// Backup has the last success and the last failure.
	Backup BackupStatus `json:"backup,omitzero"`

	// Bootstrap says what came of spec.bootstrap.
	Bootstrap BootstrapStatus `json:"bootstrap,omitzero"`

	// Conditions are Available, Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Readiness returns the Ready condition, which is empty until the operator has reported.
func (s ZKEnsembleStatus) Readiness() metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(s.Conditions, ConditionReady), metav1.Condition{})
}

// MemberStatus describes one member.
type MemberStatus struct {
	// Name is that of the member's pod.
	// +required
	Name string `json:"name"`
	// ID is the member's myid.
	ID    int64       `json:"id"`
	Role  MemberRole  `json:"role"`
	State MemberState `json:"state"`
	Node  string      `json:"node,omitempty"`
	Zone  string      `json:"zone,omitempty"`
	Image string      `json:"image,omitempty"`
	// Message says what keeps the member from serving.
	Message string `json:"message,omitempty"`
}

// MemberRole is Leader, Follower, Observer, Looking or Unknown.
type MemberRole string

// The roles. All but the last are a member's own word.
const (
	RoleLeader   MemberRole = "Leader"
	RoleFollower MemberRole = "Follower"
	RoleObserver MemberRole = "Observer"
	RoleLooking  MemberRole = "Looking"
	RoleUnknown  MemberRole = "Unknown"
)

// MemberState is the member's own word (Loading, Electing, Empty, Syncing, Serving or Stopping)
// or else the operator's (Pending, Failing or Unreachable).
type MemberState string

// The states that the operator finds for itself.
const (
	StatePending     MemberState = "Pending"
	StateFailing     MemberState = "Failing"
	StateUnreachable MemberState = "Unreachable"
	StateStopping    MemberState = "Stopping"
)

// The types of condition.
const (
	// ConditionAvailable is true while a quorum serves clients.
	ConditionAvailable = "Available"
	// ConditionReady is true when all is as the spec says.
	ConditionReady = "Ready"
	// ConditionReconciling is true while the operator works or waits towards the spec.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true when that is unlikely to end without a person.
	ConditionStalled = "Stalled"
)

// Reason is why a condition is as it is.
type Reason string

// The reasons.
const (
	ReasonServing        Reason = "Serving"
	ReasonHibernated     Reason = "Hibernated"
	ReasonPaused         Reason = "Paused"
	ReasonFounding       Reason = "Founding"
	ReasonNoQuorum       Reason = "NoQuorum"
	ReasonQuorumLost     Reason = "QuorumLost"
	ReasonRecovering     Reason = "Recovering"
	ReasonRestoring      Reason = "Restoring"
	ReasonAdopting       Reason = "Adopting"
	ReasonMigrating      Reason = "Migrating"
	ReasonDegraded       Reason = "Degraded"
	ReasonScaling        Reason = "Scaling"
	ReasonRollingOut     Reason = "RollingOut"
	ReasonReplacing      Reason = "Replacing"
	ReasonDraining       Reason = "Draining"
	ReasonGrowingVolumes Reason = "GrowingVolumes"
	ReasonCreatingChroot Reason = "CreatingChroot"
	ReasonInvalidSpec    Reason = "InvalidSpec"
	ReasonSecretMissing  Reason = "SecretMissing"
	ReasonNameTaken      Reason = "NameTaken"
	ReasonRefused        Reason = "Refused"
)
