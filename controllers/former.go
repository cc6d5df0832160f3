package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/plan"
	"github.com/zkensemble/zkensemble/controllers/render"
)

// To learn whether deleting it would delete the claims that are to be adopted.
// +kubebuilder:rbac:groups=zookeeper.pravega.io,resources=zookeeperclusters,verbs=get

// finder reads, uncached, objects that are not the operator's. Its first error sticks.
type finder struct {
	reader    client.Reader
	namespace string
	err       error
}

func (f *finder) find(ctx context.Context, name string, object client.Object) bool {
	err := f.reader.Get(ctx, client.ObjectKey{Namespace: f.namespace, Name: name}, object)
	if !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		f.err = cmp.Or(f.err, err)
	}
	return err == nil
}

// observeFormer looks for what another ensemble has left under this one's names, until this one has had members.
func (r *reconciler) observeFormer(ctx context.Context, _ client.Reader, s *snapshot) error {
	stage := s.Identity.Origin.Stage
	if s.set(render.Voters) != nil || s.Identity.Founders == 0 && (stage == render.Arrived || stage == render.Migrating) {
		return nil
	}
	f, adopting := finder{reader: r.uncached, namespace: s.Namespace}, stage == render.Adopting
	seats := int(s.Spec.Replicas)
	if adopting {
		seats++ // To notice a larger ensemble.
	}
	for _, seat := range render.Voters.Seats(seats) {
		if claim := new(corev1.PersistentVolumeClaim); f.find(ctx, s.names.Claim(render.DataVolume, seat), claim) && !s.bearsOurLabels(claim) {
			log := &corev1.PersistentVolumeClaim{}
			hasLog := adopting && f.find(ctx, s.names.FormerLogClaim(seat), log)
			s.Former.Claims = append(s.Former.Claims, plan.FormerClaim{Seat: seat, Of: predecessorOf(claim), Doomed: isDoomed(claim) || isDoomed(log), HasLogClaim: hasLog})
		}
		if adopting && f.find(ctx, s.names.Pod(seat), &corev1.Pod{}) {
			s.Former.Running = "the pod " + s.names.Pod(seat)
		}
	}
	if !adopting {
		return f.err
	}
	if f.find(ctx, s.Name, &appsv1.StatefulSet{}) {
		s.Former.Running = "the StatefulSet " + s.Name
	}
	if service := new(corev1.Service); f.find(ctx, s.names.FormerService(), service) && service.Spec.ClusterIP != corev1.ClusterIPNone {
		s.Former.ClusterIP = service.Spec.ClusterIP
	}
	cluster := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "zookeeper.pravega.io/v1beta1", "kind": "ZookeeperCluster"}}
	if s.names.Predecessor() == v1alpha1.Pravega && f.find(ctx, s.Name, cluster) {
		policy, _, _ := unstructured.NestedString(cluster.Object, "spec", "persistence", "reclaimPolicy")
		s.Former.Running, s.Former.DeletesClaims = "the ZookeeperCluster "+s.Name, policy == "Delete"
	}
	return f.err
}

func isDoomed(claim *corev1.PersistentVolumeClaim) bool {
	return claim.DeletionTimestamp != nil || len(claim.OwnerReferences) > 0
}

// predecessorOf knows a claim by the labels that its StatefulSet gave it.
func predecessorOf(claim *corev1.PersistentVolumeClaim) v1alpha1.Predecessor {
	switch labels := claim.Labels; {
	case labels["app"] != "" && labels["uid"] != "":
		return v1alpha1.Pravega
	case labels["app.kubernetes.io/component"] == "zookeeper":
		return v1alpha1.Bitnami
	default:
		return ""
	}
}

// checkOrigin keeps an ensemble that is created over existing claims from serving the wrong one of two histories on them.
func (s *snapshot) checkOrigin() error {
	adopted, adopt, voters := s.Identity.Origin.Adopted, s.Bootstrap().Adopt, s.set(render.Voters)
	again := fmt.Sprintf("to adopt the old servers' files afresh: kubectl label pvc -l %s=%s %[1]s- && kubectl delete secret %[3]s", v1alpha1.LabelEnsemble, s.Name, s.names.Secret())
	switch {
	case s.ownsSecret() || voters != nil && metav1.IsControlledBy(voters, s.ZKEnsemble) || adopted == "" && adopt == nil:
		return nil
	case adopted == "":
		return stalled(v1alpha1.ReasonAdopting, errors.New("the claims already hold this ensemble's own data; create it again without spec.bootstrap.adopt"))
	case adopt == nil || adopt.From != adopted:
		return stalled(v1alpha1.ReasonAdopting, fmt.Errorf("the claims were adopted; create the ensemble again with spec.bootstrap.adopt: {from: %s, resume: true}", adopted))
	case s.Identity.Origin.Stage == render.Adopting && s.secret != nil:
		return stalled(v1alpha1.ReasonAdopting, errors.New("an earlier adoption did not finish; "+again))
	case s.Identity.Origin.Stage == render.Arrived && !adopt.Resume:
		return stalled(v1alpha1.ReasonAdopting, errors.New("the claims were adopted before; if the old servers have not run since, set spec.bootstrap.adopt.resume; "+again))
	default:
		return nil
	}
}

// takeFormerAddress creates a Service at its predecessor's address, for clients that resolved that once. It reports whether it did.
func (r *reconciler) takeFormerAddress(ctx context.Context, s *snapshot, u *unstructured.Unstructured) (bool, error) {
	address := s.Identity.Origin.ClusterIP
	if address == "" || u.GetKind() != "Service" || u.GetName() != s.names.FormerService() {
		return false, nil
	}
	pinned := u.DeepCopy()
	if err := unstructured.SetNestedField(pinned.Object, address, "spec", "clusterIP"); err != nil {
		return false, err
	}
	err := r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(pinned), client.ForceOwnership)
	if apierrors.IsInvalid(err) {
		r.announce(ctx, s, corev1.EventTypeWarning, "NewAddress", "restart any client that does not resolve names again: "+err.Error())
		return false, nil
	}
	return true, err
}
