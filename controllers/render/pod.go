package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	strictjson "sigs.k8s.io/json"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

const (
	nonRootUser = 65532
	// lingerSeconds lets a terminating pod leave the Service's endpoints before it closes its clients' connections.
	lingerSeconds = 3
)

func (v Volume) dir() string { return "/" + string(v) }

func (e Ensemble) image() string { return cmp.Or(e.Spec.Image, e.Identity.DefaultImage) }

// podTemplate is ours, then the user's, then the labels that the operator cannot do without.
func (e Ensemble) podTemplate(g Group) (corev1.PodTemplateSpec, error) {
	n := NamesOf(e.ZKEnsemble)
	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      n.labels(),
			Annotations: map[string]string{"kubectl.kubernetes.io/default-container": Container},
		},
		Spec: e.podSpec(g),
	}
	if e.Spec.PodTemplate != nil {
		var err error
		if pod, err = overlay(pod, e.Spec.PodTemplate.Raw); err != nil {
			return pod, err
		}
	}
	i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == Container })
	if i < 0 {
		return pod, fmt.Errorf("it removes the container %s", Container)
	}
	limitHeap(&pod.Spec.Containers[i])
	role := map[string]string{v1alpha1.LabelRole: RoleLabel(v1alpha1.RoleUnknown)}
	pod.Labels = merged(pod.Labels, n.inService(g), role)
	pod.Annotations = merged(pod.Annotations, map[string]string{
		AnnotationRevision:     e.Revision(),
		AnnotationAuthority:    string(e.Identity.Keyring.Authority()),
		AnnotationCertificates: e.Identity.CertificatesVersion(),
		AnnotationRecoveries:   strconv.Itoa(e.Identity.Recovery.Count),
		annotationLinks:        e.Identity.Links.String(),
	})
	return pod, nil
}

// RoleLabel returns the value of [v1alpha1.LabelRole] for a role.
func RoleLabel(r v1alpha1.MemberRole) string { return strings.ToLower(string(r)) }

// overlay checks the patch itself, since the CRD has no room for a pod's schema.
func overlay(base corev1.PodTemplateSpec, patch []byte) (result corev1.PodTemplateSpec, err error) {
	encoded, err := json.Marshal(base)
	if err != nil {
		return result, err
	}
	if encoded, err = strategicpatch.StrategicMergePatch(encoded, patch, base); err != nil {
		return result, err
	}
	unknownFields, err := strictjson.UnmarshalStrict(encoded, &result)
	if err = errors.Join(append(unknownFields, err)...); err != nil {
		return result, err
	}
	if _, set := result.Annotations[v1alpha1.AnnotationReplace]; set {
		return result, fmt.Errorf("%s would wipe every new pod, for ever; put it on one pod instead", v1alpha1.AnnotationReplace)
	}
	for _, c := range result.Spec.Containers {
		if c.Image == "" {
			return result, fmt.Errorf("the container %q has no image; the member's own is named %s", c.Name, Container)
		}
	}
	return result, nil
}

func (e Ensemble) podSpec(g Group) corev1.PodSpec {
	n := NamesOf(e.ZKEnsemble)
	siblings := &metav1.LabelSelector{MatchLabels: n.Selector(g)}
	spec := corev1.PodSpec{
		Containers:                   []corev1.Container{e.container(g)},
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:        new(true),
			FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
			SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		// Preferences, not requirements, so that a cluster of one node works.
		Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
				{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: siblings}},
				{Weight: 50, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: corev1.LabelTopologyZone, LabelSelector: siblings}},
			},
		}},
	}
	for _, m := range e.mounts(g) {
		m.addTo(&spec, &spec.Containers[0])
	}
	if !e.PlatformAssignsUsers {
		user := new(int64(nonRootUser))
		spec.SecurityContext.RunAsUser, spec.SecurityContext.RunAsGroup, spec.SecurityContext.FSGroup = user, user, user
	}
	return spec
}

func (e Ensemble) container(g Group) corev1.Container {
	firstID := NamesOf(e.ZKEnsemble).ID(Seat{Group: g})
	c := corev1.Container{
		Name:      Container,
		Image:     e.image(),
		Args:      []string{"serve", configDir + "/" + zooCfgFile, "--pod=$(POD_NAME)", fmt.Sprintf("--first-id=%d", firstID), "--instance=$(POD_UID)"},
		Env:       []corev1.EnvVar{fieldVar("POD_NAME", "metadata.name"), fieldVar("POD_UID", "metadata.uid")},
		Ports:     e.ports(),
		Resources: withDefaultRequests(e.Spec.Resources),
		// Readiness outlasts an election, so that the Service is not emptied by one.
		ReadinessProbe: probe(adminapi.PathReady, 1, 5),
		LivenessProbe:  probe(adminapi.PathLive, 10, 6),
		Lifecycle:      &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: lingerSeconds}}},
		// This puts a fatal error where the operator can read it.
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
	c.Args = append(c.Args, "--log-level-file="+logLevelDir+"/"+logLevelFile)
	for _, v := range slices.Sorted(maps.Keys(Volumes(e.Spec.Storage))) {
		c.VolumeMounts = append(c.VolumeMounts, e.volumeMount(v))
	}
	c.Args = append(c.Args, e.recoveryArgs()...)
	return c
}

func fieldVar(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}

func probe(path string, periodSeconds, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("admin")}},
		PeriodSeconds:    periodSeconds,
		FailureThreshold: failures,
		TimeoutSeconds:   3,
	}
}

// A resource that has only a limit is left alone: Kubernetes then requests the limit.
func withDefaultRequests(given v1alpha1.Resources) corev1.ResourceRequirements {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("256Mi")}
	for name := range given.Limits {
		delete(requests, name)
	}
	maps.Copy(requests, given.Requests)
	return corev1.ResourceRequirements{Limits: given.Limits, Requests: requests}
}

// limitHeap has Go collect garbage harder before the kernel would kill the container.
func limitHeap(c *corev1.Container) {
	const name = "GOMEMLIMIT"
	limit := c.Resources.Limits.Memory().Value()
	if limit > 0 && !slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == name }) {
		c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: strconv.FormatInt(limit/10*9, 10)})
	}
}
