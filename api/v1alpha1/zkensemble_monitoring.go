package v1alpha1

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AnnotationHandoff on a ZKEnsemble has the leader step aside. Its value is a [HandoffRequest].
const AnnotationHandoff = "zkensemble.io/handoff"

// AnnotationLogLevel on a member's pod, or the operator's, is error, info, debug or trace. It needs no restart, and ends with the pod.
const AnnotationLogLevel = "zkensemble.io/log-level"

// ReasonHandingOff means that a person has asked for another leader.
const ReasonHandingOff Reason = "HandingOff"

// HandoffRequest is EPOCH or EPOCH:POD. It holds only while that epoch lasts, so it cannot run twice.
func HandoffRequest(epoch int64, successor string) string {
	return strings.TrimSuffix(strconv.FormatInt(epoch, 10)+":"+successor, ":")
}

// WantsHandoff reports whether the leader of this epoch has been asked to step aside, and for whom, if that was said.
func (e *ZKEnsemble) WantsHandoff(epoch int64) (successor string, wanted bool) {
	asked, successor, _ := strings.Cut(e.Annotations[AnnotationHandoff], ":")
	return successor, asked == strconv.FormatInt(epoch, 10)
}

// Monitoring describes a PodMonitor for the members.
//
// +kubebuilder:validation:Optional
type Monitoring struct {
	// Labels are added to the PodMonitor, for a Prometheus that selects by them.
	Labels map[string]string `json:"labels,omitempty"`

	// Interval is the time between scrapes, as in 15s. By default it is Prometheus's own.
	// +kubebuilder:validation:Pattern=`^[1-9][0-9]*[sm]$`
	Interval string `json:"interval,omitempty"`
}

// Election is the beginning of one epoch.
type Election struct {
	// Epoch is the one that began.
	Epoch int64 `json:"epoch"`
	// Leader is the winner's pod.
	Leader string `json:"leader"`
	// Time is when the winner began to serve.
	Time metav1.Time `json:"time"`
	// Duration is how long the winner had gone without a leader.
	Duration metav1.Duration `json:"duration"`
	// Cause is in the words of the leader before, if that is still running, and otherwise of the winner.
	Cause string `json:"cause"`
}
