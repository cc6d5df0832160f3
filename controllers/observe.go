package controllers

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/pki"
	"github.com/zkensemble/zkensemble/controllers/plan"
	"github.com/zkensemble/zkensemble/controllers/render"
)

// freshness says where an observation comes from.
type freshness int

const (
	cached freshness = iota // the informers and the members' streams, at no cost
	fresh                   // the API server and the members, asked now
)

// snapshot is an observation, and the objects behind it.
type snapshot struct {
	plan.Observed
	freshness freshness
	names     render.Names
	// secret is nil if there is none.
	secret *corev1.Secret
	// rekeyed means that the Identity has a CA and keys that the Secret does not.
	rekeyed bool
	// authoritiesInUse are the CAs of the keys that the pods hold.
	authoritiesInUse []pki.PEM
	claims           []corev1.PersistentVolumeClaim
	taskPods         []corev1.Pod
	objects          map[objectID]client.Object
	ips              map[render.Seat]string
	addresses        addresses
}

type objectID struct{ kind, name string }

type renderedKind struct {
	name   string
	object client.Object
	list   client.ObjectList
}

func renderedKinds() []renderedKind {
	return []renderedKind{
		{"ConfigMap", &corev1.ConfigMap{}, &corev1.ConfigMapList{}},
		{"Service", &corev1.Service{}, &corev1.ServiceList{}},
		{"PodDisruptionBudget", &policyv1.PodDisruptionBudget{}, &policyv1.PodDisruptionBudgetList{}},
		{"NetworkPolicy", &networkingv1.NetworkPolicy{}, &networkingv1.NetworkPolicyList{}},
		{"StatefulSet", &appsv1.StatefulSet{}, &appsv1.StatefulSetList{}},
	}
}

func (r *reconciler) observe(ctx context.Context, key client.ObjectKey, how freshness) (*snapshot, error) {
	var reader client.Reader = r.client
	var reports reports
	if how == fresh {
		// Members are asked first, so that no report vouches for a pod that has since begun to terminate.
		reader, reports = r.uncached, r.members.ask(ctx, key)
	}
	e := &v1alpha1.ZKEnsemble{}
	if err := reader.Get(ctx, key, e); apierrors.IsNotFound(err) || e.DeletionTimestamp != nil {
		return nil, errGone
	} else if err != nil {
		return nil, err
	}
	s := &snapshot{names: render.NamesOf(e), freshness: how}
	s.Observed = plan.Observed{
		Ensemble:      render.Ensemble{ZKEnsemble: e, PlatformAssignsUsers: r.openShift, OperatorNamespace: r.namespace},
		OperatorImage: r.peerImage,
		Now:           time.Now(),
	}
	for _, part := range []func(context.Context, client.Reader, *snapshot) error{observeObjects, observeClaims, r.observePods, observeTasks, r.observeRequests, r.observeIdentity, r.observeFormer} {
		if err := part(ctx, reader, s); err != nil {
			return nil, err
		}
	}
	s.locateMembers()
	if how == cached {
		var heard bool
		if reports, heard = r.members.follow(key, s.addresses); !heard {
			return nil, errStale
		}
	}
	for seat, pod := range s.Pods {
		pod.Report = reports[pod.UID]
		s.Pods[seat] = pod
	}
	return s, nil
}

func (s *snapshot) list(ctx context.Context, reader client.Reader, list client.ObjectList) error {
	return s.listLabelled(ctx, reader, list, s.names.Owned())
}

// listLabelled finds at least those of the ensemble's objects that have the labels.
func (s *snapshot) listLabelled(ctx context.Context, reader client.Reader, list client.ObjectList, labels map[string]string) error {
	if s.freshness == cached {
		return reader.List(ctx, list, client.InNamespace(s.Namespace), client.MatchingFields{byEnsemble: s.Name})
	}
	return reader.List(ctx, list, client.InNamespace(s.Namespace), client.MatchingLabels(labels))
}

func (s *snapshot) locateMembers() {
	s.addresses = addresses{}
	authorities := s.Identity.Keyring.Pool()
	for seat, ip := range s.ips {
		s.addresses[s.Pods[seat].UID] = address{
			url:      "https://" + net.JoinHostPort(ip, strconv.Itoa(render.AdminPort)),
			ensemble: s.Identity.ID, member: s.names.ID(seat), authorities: authorities,
		}
	}
}

// set is nil if the group has no StatefulSet.
func (s *snapshot) set(g render.Group) *appsv1.StatefulSet {
	set, _ := s.objects[objectID{"StatefulSet", s.names.Set(g)}].(*appsv1.StatefulSet)
	return set
}

func observeObjects(ctx context.Context, reader client.Reader, s *snapshot) error {
	s.objects, s.Sets = map[objectID]client.Object{}, map[render.Group]plan.Set{}
	for _, kind := range renderedKinds() {
		if err := s.list(ctx, reader, kind.list); err != nil {
			return err
		}
		err := meta.EachListItem(kind.list, func(item runtime.Object) error {
			object := item.(client.Object)
			s.objects[objectID{kind.name, object.GetName()}] = object
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, g := range render.Groups {
		if set := s.set(g); set != nil {
			s.Sets[g] = plan.Set{
				Pods:     int(*set.Spec.Replicas),
				Revision: set.Spec.Template.Annotations[render.AnnotationRevision],
				Current:  set.Status.ObservedGeneration == set.Generation && set.DeletionTimestamp == nil,
			}
		}
	}
	return nil
}

func observeClaims(ctx context.Context, reader client.Reader, s *snapshot) error {
	var list corev1.PersistentVolumeClaimList
	if err := s.list(ctx, reader, &list); err != nil {
		return err
	}
	slices.SortFunc(list.Items, func(a, b corev1.PersistentVolumeClaim) int { return cmp.Compare(a.Name, b.Name) })
	for _, claim := range list.Items {
		volume, pod, _ := strings.Cut(claim.Name, "-")
		seat, seated := s.names.SeatOfPod(pod)
		if _, used := render.Volumes(s.Spec.Storage)[render.Volume(volume)]; !seated || !used {
			continue
		}
		s.claims = append(s.claims, claim)
		s.Claims = append(s.Claims, plan.Claim{
			Seat:        seat,
			Volume:      render.Volume(volume),
			UID:         claim.UID,
			Terminating: claim.DeletionTimestamp != nil,
			Owned:       slices.ContainsFunc(claim.OwnerReferences, s.isThisEnsemble),
			Recoveries:  render.RecoveriesOf(claim.Annotations),
			Requested:   *claim.Spec.Resources.Requests.Storage(),
			Capacity:    *claim.Status.Capacity.Storage(),
		})
	}
	return nil
}

func (s *snapshot) isThisEnsemble(owner metav1.OwnerReference) bool { return owner.UID == s.UID }

func (r *reconciler) observePods(ctx context.Context, reader client.Reader, s *snapshot) error {
	var list corev1.PodList
	if err := s.list(ctx, reader, &list); err != nil {
		return err
	}
	s.Pods, s.ips = map[render.Seat]plan.Pod{}, map[render.Seat]string{}
	for _, pod := range list.Items {
		seat, seated := s.names.SeatOfPod(pod.Name)
		if !seated {
			continue
		}
		observed := observePod(&pod)
		if name := pod.Spec.NodeName; name != "" {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
			if err := r.client.Get(ctx, client.ObjectKey{Name: name}, node); client.IgnoreNotFound(err) != nil {
				return err
			}
			observed.Node = observeNode(node)
		}
		s.Pods[seat] = observed
		s.authoritiesInUse = append(s.authoritiesInUse, pki.PEM(pod.Annotations[render.AnnotationAuthority]))
		if pod.Status.PodIP != "" {
			s.ips[seat] = pod.Status.PodIP
		}
	}
	return nil
}

func observeNode(node *corev1.Node) plan.Node {
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	return plan.Node{Name: node.Name, Zone: node.Labels[corev1.LabelTopologyZone], Cordoned: node.Spec.Unschedulable, Down: !ready}
}

func observePod(pod *corev1.Pod) plan.Pod {
	p := plan.Pod{
		UID:          pod.UID,
		Revision:     pod.Annotations[render.AnnotationRevision],
		Recoveries:   render.RecoveriesOf(pod.Annotations),
		Since:        pod.CreationTimestamp.Time,
		Labels:       plan.Labels{Role: pod.Labels[v1alpha1.LabelRole], InService: pod.Labels[v1alpha1.LabelInService] == "true"},
		Certificates: pod.Annotations[render.AnnotationCertificates],
		Replace:      pod.Annotations[v1alpha1.AnnotationReplace] == "true",
	}
	for _, c := range pod.Spec.Containers {
		if c.Name == render.Container {
			p.Image = c.Image
		}
	}
	for _, c := range pod.Status.Conditions {
		switch {
		case c.Type == corev1.PodReady:
			p.Ready, p.Since = c.Status == corev1.ConditionTrue, c.LastTransitionTime.Time
		case c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse:
			p.Trouble = brief(c.Message)
		}
	}
	for _, c := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if trouble := failure(c); trouble != "" && !p.Failing {
			p.Failing, p.Trouble = true, trouble
		}
	}
	if pod.DeletionTimestamp != nil {
		p.Terminating, p.Since = true, pod.DeletionTimestamp.Time
	}
	return p
}

// failure says why a container cannot start or keeps exiting. One exit is not yet a failure.
// The words are the same in each phase of the kubelet's retries, so that the status holds still.
func failure(c corev1.ContainerStatus) string {
	waiting, exit := c.State.Waiting, c.State.Terminated
	if waiting != nil {
		switch waiting.Reason {
		case "", "ContainerCreating", "PodInitializing":
			return ""
		case "ErrImagePull", "ImagePullBackOff":
			return "cannot pull the image " + c.Image
		}
		if exit = c.LastTerminationState.Terminated; exit == nil || waiting.Reason != "CrashLoopBackOff" {
			return fmt.Sprintf("%s cannot start: %s", c.Name, brief(cmp.Or(waiting.Message, waiting.Reason)))
		}
	} else if exit == nil || exit.ExitCode == 0 || c.RestartCount == 0 {
		return ""
	}
	if exit.Reason == "OOMKilled" {
		return c.Name + " ran out of memory; raise its limit"
	}
	output := strings.TrimSpace(exit.Message)
	lastLine := output[strings.LastIndexByte(output, '\n')+1:]
	return fmt.Sprintf("%s exited with status %d: %s", c.Name, exit.ExitCode, brief(cmp.Or(lastLine, exit.Reason)))
}

func brief(text string) string { return clip(text, 400) }

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-3], "") + "..."
}
