package v1alpha1

// Labels that the operator sets.
const (
	// LabelEnsemble names the ensemble on all of its objects.
	LabelEnsemble = "zkensemble.io/ensemble"
	// LabelGroup is "voter" or "observer", on pods and claims.
	LabelGroup = "zkensemble.io/group"
	// LabelRole is a pod's MemberRole, in lower case.
	LabelRole = "zkensemble.io/role"
	// LabelInService is "false" on a pod that Kubernetes thinks ready, but that the leader has lost.
	LabelInService = "zkensemble.io/in-service"
	// LabelTaskOf names the ensemble on a pod that checks, copies, restores or backs up for it.
	LabelTaskOf = "zkensemble.io/task-of"
	// LabelScheduled is on a ZKBackup that a schedule made. It has the time, in seconds since 1970.
	LabelScheduled = "zkensemble.io/scheduled"
)

// Annotations by which a person asks for something.
const (
	// AnnotationRestart on a ZKEnsemble starts a rollout whenever its value changes.
	AnnotationRestart = "zkensemble.io/restart"
	// AnnotationReplace set to "true" on a pod has that pod and its claims deleted, once that is safe.
	// The request ends with the pod, so it cannot run twice.
	AnnotationReplace = "zkensemble.io/replace"
)
