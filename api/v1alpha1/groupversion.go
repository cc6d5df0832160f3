// Package v1alpha1 holds the types of the zkensemble.io API. Defaults and validation live in the CRD: there are no webhooks.
//
// +kubebuilder:object:generate=true
// +groupName=zkensemble.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "zkensemble.io", Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &ZKEnsemble{}, &ZKEnsembleList{}, &ZKBackup{}, &ZKBackupList{}, &ZKRecovery{}, &ZKRecoveryList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
