package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ZKRecovery restarts an ensemble that has lost its quorum for good, from its most advanced survivor.
// Writes that the survivor lacks are lost, and every session ends. It runs once.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=zkr
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ensemble,type=string,JSONPath=.spec.ensemble
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=.status.phase
// +kubebuilder:printcolumn:name=Survivor,type=string,JSONPath=.status.survivor
// +kubebuilder:printcolumn:name=Zxid,type=string,JSONPath=.status.zxid
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=.status.message
type ZKRecovery struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec ZKRecoverySpec `json:"spec"`
	// +kubebuilder:default={"phase":"Pending","message":"waiting for the operator to find the ensemble, which must not be paused"}
	Status ZKRecoveryStatus `json:"status,omitzero"`
}

// ZKRecoveryList is a list of recoveries.
//
// +kubebuilder:object:root=true
type ZKRecoveryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ZKRecovery `json:"items"`
}

// ZKRecoverySpec names one outage of one ensemble.
type ZKRecoverySpec struct {
	// Ensemble names a ZKEnsemble in the same namespace.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=43
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	Ensemble string `json:"ensemble"`

	// Epoch must be the ensemble's status.epoch. That keeps a copy of this object from acting in a later outage.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	Epoch int64 `json:"epoch"`

	// Abandon names the pods not to wait for. Any other must say how far its history goes before a survivor is chosen.
	// +listType=set
	// +kubebuilder:validation:MaxItems=161
	Abandon []string `json:"abandon,omitempty"`
}

// ZKRecoveryStatus says what a recovery did.
type ZKRecoveryStatus struct {
	// Phase is Pending, Running, Succeeded or Failed. One that has failed has changed nothing.
	Phase Phase `json:"phase,omitempty"`
	// Message says what is awaited, or why the recovery was refused.
	Message string `json:"message,omitempty"`
	// Survivor is the pod whose history was kept.
	Survivor string `json:"survivor,omitempty"`
	// Zxid is the last transaction that was kept.
	Zxid string `json:"zxid,omitempty"`
}
