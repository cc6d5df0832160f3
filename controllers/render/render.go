// Package render turns an ensemble's spec into Kubernetes objects. It is pure.
package render

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/pki"
)

// Object is a Kubernetes object, with its kind filled in.
type Object interface {
	metav1.Object
	runtime.Object
}

// Shape is the part of the objects that follows the live ensemble, not the spec.
type Shape struct {
	// Pods is the size of each StatefulSet.
	Pods map[Group]int
	// Voting are the pods that have a vote or are about to. The disruption budget guards them.
	Voting []Seat
	// Withheld means that there must be no members yet, and that their names may still be another's.
	Withheld bool
}

// Ensemble is all that goes into an ensemble's objects, other than their Shape.
type Ensemble struct {
	*v1alpha1.ZKEnsemble
	Identity Identity
	// PlatformAssignsUsers leaves user and group ids unset, as OpenShift requires.
	PlatformAssignsUsers bool
	// OperatorNamespace is where the operator's pods are. If it is empty, they may be anywhere.
	OperatorNamespace string
	// UserAuthority is the ca.crt, if any, of spec.tls.secretName.
	UserAuthority pki.PEM
}

// Revision changes exactly when members need a restart. It sums up inputs, not rendered objects,
// so that a new version of the operator restarts nobody.
func (e Ensemble) Revision() string {
	tls := e.Spec.TLS.DeepCopy()
	if tls != nil {
		tls.DNSNames = nil // Certificates are reloaded.
	}
	return Hash(struct {
		Image       string
		Resources   v1alpha1.Resources              `json:",omitzero"`
		Config      map[string]v1alpha1.ConfigValue `json:",omitempty"`
		PodTemplate *runtime.RawExtension           `json:",omitempty"`
		Restart     string                          `json:",omitempty"`
		TLS         *v1alpha1.TLS                   `json:",omitempty"`
		Auth        v1alpha1.Auth                   `json:",omitzero"`
		Links       Links                           `json:",omitempty"`
		Recoveries  int                             `json:",omitempty"`
		Credentials []string
	}{
		e.image(), e.Spec.Resources, e.Spec.Config, e.Spec.PodTemplate, e.Annotations[v1alpha1.AnnotationRestart],
		tls, e.Spec.Auth, e.Identity.Links, e.Identity.Recovery.Count, []string{e.Identity.Secret, string(e.Identity.Keyring.AuthorityKey)},
	})
}

// Hash returns a short digest of a value's JSON.
func Hash[T any](value T) string {
	sum := sha256.Sum256(encode(value))
	return hex.EncodeToString(sum[:8])
}

func encode[T any](value T) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // API objects always have a JSON form.
	}
	return encoded
}

// Objects returns the ensemble's objects, other than its Secret, in the order to apply them: a pod's
// configuration, policy and budget come before the pod. An error means that the spec is invalid.
func (e Ensemble) Objects(shape Shape) ([]Object, error) {
	n := NamesOf(e.ZKEnsemble)
	zooCfg, _, err := e.zooCfg(shape)
	if err != nil {
		return nil, fmt.Errorf("spec.config: %w", err)
	}
	if _, err := e.NextBackup(e.CreationTimestamp.Time); err != nil {
		return nil, fmt.Errorf("spec.backup.schedule: %w", err)
	}
	if shape.Withheld {
		return e.objectsForCheck(), nil
	}
	objects := []Object{
		n.configMap(n.config(), map[string]string{zooCfgFile: zooCfg}),
		n.configMap(e.Name+"-client", e.clientSettings(shape)),
		e.peersService(),
	}
	if authority, err := e.publishedAuthority(); err != nil {
		return nil, fmt.Errorf("spec.tls: %w", err)
	} else if authority != nil {
		objects = append(objects, authority)
	}
	if !e.Spec.NetworkPolicy.Disabled {
		objects = append(objects, e.networkPolicy())
	}
	if len(shape.Voting) > 0 {
		objects = append(objects, n.budget(shape.Voting))
	}
	if n.FormerService() != n.Set(Voters) {
		former := e.clientService(Voters)
		former.Name = n.FormerService()
		objects = append(objects, former)
	}
	for _, g := range Groups {
		if g == Observers && e.Spec.Observers == 0 {
			continue
		}
		pod, err := e.podTemplate(g)
		if err != nil {
			return nil, fmt.Errorf("spec.podTemplate: %w", err)
		}
		objects = append(objects, e.clientService(g), e.statefulSet(g, shape.Pods[g], pod))
	}
	return objects, nil
}

// objectsForCheck let the check of a live move be called back just as a member would be.
func (e Ensemble) objectsForCheck() []Object {
	switch {
	case e.Identity.Origin.Stage != Checking:
		return nil
	case e.Spec.NetworkPolicy.Disabled:
		return []Object{e.peersService()}
	default:
		return []Object{e.peersService(), e.networkPolicy()}
	}
}

func (n Names) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: n.namespace, Name: name, Labels: n.labels()}
}

func (n Names) configMap(name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: n.meta(name), Data: data}
}

func (e Ensemble) clientSettings(shape Shape) map[string]string {
	n := NamesOf(e.ZKEnsemble)
	var members []string
	for _, s := range shape.Voting {
		members = append(members, e.clientAddress(n.host(s)))
	}
	settings := map[string]string{
		"host":          n.serviceHost(),
		"port":          strconv.Itoa(int(e.clientPorts()[0].ContainerPort)),
		"connectString": e.ConnectString(),
		"members":       strings.Join(members, ","),
	}
	if e.Spec.TLS != nil {
		settings["secureConnectString"] = fmt.Sprintf("%s:%d", n.serviceHost(), SecureClientPort)
	}
	return settings
}

func (n Names) service(name string, selector map[string]string, ports []corev1.ContainerPort) *corev1.Service {
	s := &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: n.meta(name),
		Spec:       corev1.ServiceSpec{Selector: selector},
	}
	for _, p := range ports {
		// The protocol keeps a service mesh from sniffing.
		s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{
			Name: p.Name, Port: p.ContainerPort, TargetPort: intstr.FromString(p.Name), Protocol: p.Protocol, AppProtocol: new("tcp"),
		})
	}
	return s
}

// Members must find each other before any of them is ready.
func (e Ensemble) peersService() *corev1.Service {
	n := NamesOf(e.ZKEnsemble)
	s := n.service(n.peers(), n.Owned(), e.ports())
	s.Spec.ClusterIP = corev1.ClusterIPNone
	s.Spec.PublishNotReadyAddresses = true
	return s
}

func (e Ensemble) clientService(g Group) *corev1.Service {
	n, spec := NamesOf(e.ZKEnsemble), e.Spec.Service
	s := n.service(n.Set(g), n.inService(g), e.clientPorts())
	s.Annotations = maps.Clone(spec.Annotations)
	s.Spec.Type = spec.Type
	return s
}

func (n Names) inService(g Group) map[string]string {
	return merged(n.Selector(g), map[string]string{v1alpha1.LabelInService: "true"})
}

// budget lets one voter go at a time. A voter that is out of service is not counted as healthy, so a
// drain waits for a dead node before Kubernetes has noticed it.
func (n Names) budget(voting []Seat) *policyv1.PodDisruptionBudget {
	pods := metav1.LabelSelectorRequirement{Key: appsv1.StatefulSetPodNameLabel, Operator: metav1.LabelSelectorOpIn}
	for _, s := range voting {
		pods.Values = append(pods.Values, n.Pod(s))
	}
	return &policyv1.PodDisruptionBudget{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"},
		ObjectMeta: n.meta(n.name),
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable:               new(intstr.FromInt(len(voting) - 1)),
			Selector:                   &metav1.LabelSelector{MatchLabels: n.inService(Voters), MatchExpressions: []metav1.LabelSelectorRequirement{pods}},
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}

// The StatefulSet only keeps pods in being. It neither restarts them nor owns their claims,
// so deleting or scaling it by mistake loses no data.
func (e Ensemble) statefulSet(g Group, pods int, template corev1.PodTemplateSpec) *appsv1.StatefulSet {
	n := NamesOf(e.ZKEnsemble)
	return &appsv1.StatefulSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"},
		ObjectMeta: n.meta(n.Set(g)),
		Spec: appsv1.StatefulSetSpec{
			Replicas:             new(int32(pods)),
			ServiceName:          n.peers(),
			Selector:             &metav1.LabelSelector{MatchLabels: n.Selector(g)},
			Template:             template,
			PodManagementPolicy:  appsv1.ParallelPodManagement,
			UpdateStrategy:       appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			VolumeClaimTemplates: e.claimTemplates(),
		},
	}
}

func (e Ensemble) claimTemplates() (templates []corev1.PersistentVolumeClaim) {
	volumes := Volumes(e.Spec.Storage)
	for _, name := range slices.Sorted(maps.Keys(volumes)) {
		templates = append(templates, corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: string(name), Annotations: e.Identity.birthMarks()},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				StorageClassName: volumes[name].StorageClassName,
				Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: volumes[name].Size}},
			},
		})
	}
	return templates
}
