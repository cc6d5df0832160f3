package controllers

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/plan"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

// actTimeout bounds one round of changes, whoever is slow to answer.
const actTimeout = 15 * time.Second

// act follows a plan. Up to its step, each part needs the one before.
func (r *reconciler) act(ctx context.Context, s *snapshot, p plan.Plan) (plan.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, actTimeout)
	defer cancel()
	outcome := plan.Outcome{Step: p.Step}
	for _, change := range p.Labels {
		if err := r.relabel(ctx, s, change); err != nil {
			return outcome, err
		}
	}
	if err := r.storeIdentity(ctx, s, p.Identity); err != nil {
		return outcome, err
	}
	s.Identity = p.Identity
	if err := r.reportRecoveries(ctx, s, p.Recoveries); err != nil {
		return outcome, err
	}
	ensemble := s.Ensemble
	var err error
	if ensemble.UserAuthority, err = r.readUserSecrets(ctx, s); err != nil {
		return outcome, err
	}
	objects, err := ensemble.Objects(p.Shape)
	if err != nil {
		return outcome, stalled(v1alpha1.ReasonInvalidSpec, err)
	}
	if err := r.applyAll(ctx, s, objects); err != nil {
		return outcome, err
	}
	errs := []error{r.takeStep(ctx, s, p.Step), r.runTasks(ctx, s, ensembleKind, p.Tasks)}
	for _, chore := range p.Chores {
		err := r.perform(ctx, s, chore)
		if c, ok := chore.(plan.CreateChroot); ok && err == nil {
			outcome.Chroots = append(outcome.Chroots, c.Chroot.Path)
		}
		errs = append(errs, err)
	}
	return outcome, cmp.Or(errs...)
}

func (r *reconciler) takeStep(ctx context.Context, s *snapshot, step plan.Step) error {
	if step.Action == nil {
		return nil
	}
	switch err := r.perform(ctx, s, step.Action); {
	case apierrors.IsTooManyRequests(err):
		return obstacle{plan.Step{Reason: step.Reason, Message: "waiting for a disruption budget before " + step.Message}}
	case err != nil:
		return fmt.Errorf("%s: %w", step.Message, err)
	}
	r.announce(ctx, s, corev1.EventTypeNormal, string(step.Reason), step.Message)
	return nil
}

func (r *reconciler) perform(ctx context.Context, s *snapshot, action plan.Action) error {
	call := func(seat render.Seat, request func(adminapi.Client) error) error {
		certificate, err := s.Identity.Keyring.Operator(s.Identity.ID, s.Now)
		if err != nil {
			return err
		}
		return request(r.members.client(s.addresses[s.Pods[seat].UID], certificate))
	}
	switch a := action.(type) {
	case plan.Evict:
		return r.evict(ctx, s, a)
	case plan.Remove:
		return r.client.Delete(ctx, s.pod(a.Seat, a.UID), client.Preconditions{UID: &a.UID})
	case plan.Replace:
		return r.replace(ctx, s, a)
	case plan.Handoff:
		return call(a.Leader, func(c adminapi.Client) error { return c.Handoff(ctx, adminapi.Handoff{To: new(s.names.ID(a.To))}) })
	case plan.Reconfigure:
		return call(a.Leader, func(c adminapi.Client) error { return c.ChangeMembership(ctx, a.Change) })
	case plan.CreateChroot:
		return call(a.Leader, func(c adminapi.Client) error { return c.CreateChroot(ctx, a.Chroot) })
	case plan.RefreshCertificates:
		return r.markPod(ctx, s.pod(a.Seat, a.UID), metav1.ObjectMeta{Annotations: map[string]string{render.AnnotationCertificates: a.Version}})
	case plan.AdoptClaim:
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.names.Claim(a.Volume, a.Seat)}}
		return r.mark(ctx, claim, metav1.ObjectMeta{Labels: s.names.Selector(a.Seat.Group), Annotations: s.Identity.ClaimMarks()})
	case plan.GrowClaim:
		return r.growClaim(ctx, s, a)
	case plan.OwnClaim:
		return r.patchClaim(ctx, s.claim(a.Claim), func(c *corev1.PersistentVolumeClaim) {
			if c.OwnerReferences = slices.DeleteFunc(c.OwnerReferences, s.isThisEnsemble); a.Owned {
				c.OwnerReferences = append(c.OwnerReferences, s.asOwner())
			}
		})
	case plan.DeleteClaim:
		return r.deleteClaim(ctx, s, a.Claim)
	default:
		panic(fmt.Sprintf("no way to perform %T", action))
	}
}

func (s *snapshot) pod(seat render.Seat, uid types.UID) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.names.Pod(seat), UID: uid}}
}

func (s *snapshot) claim(c plan.Claim) *corev1.PersistentVolumeClaim {
	return &s.claims[slices.IndexFunc(s.claims, func(seen corev1.PersistentVolumeClaim) bool { return seen.UID == c.UID })]
}

func (r *reconciler) relabel(ctx context.Context, s *snapshot, a plan.Relabel) error {
	err := r.markPod(ctx, s.pod(a.Seat, a.UID), metav1.ObjectMeta{Labels: map[string]string{
		v1alpha1.LabelRole:      a.Labels.Role,
		v1alpha1.LabelInService: strconv.FormatBool(a.Labels.InService),
	}})
	if err == nil && !a.Labels.InService && s.Pods[a.Seat].Labels.InService {
		r.announce(ctx, s, corev1.EventTypeWarning, "MemberLost", "took "+s.names.Pod(a.Seat)+" out of the Service, because the leader has no link to it")
	}
	return err
}

func (r *reconciler) markPod(ctx context.Context, pod *corev1.Pod, marks metav1.ObjectMeta) error {
	err := r.mark(ctx, pod, marks)
	if apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, metav1.CauseTypeFieldValueInvalid) {
		return errStale // The pod has gone, or its successor has another UID.
	}
	return err
}

// mark adds labels and annotations to the object of this name and, if it has one, this UID.
func (r *reconciler) mark(ctx context.Context, object client.Object, marks metav1.ObjectMeta) error {
	marks.UID = object.GetUID()
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: marks})
	if err != nil {
		return err
	}
	return r.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}

func (r *reconciler) evict(ctx context.Context, s *snapshot, a plan.Evict) error {
	eviction := &policyv1.Eviction{DeleteOptions: metav1.NewPreconditionDeleteOptions(string(a.UID))}
	return r.client.SubResource("eviction").Create(ctx, s.pod(a.Seat, a.UID), eviction)
}

// replace deletes every claim before the pod, so that no member starts with only half of its files.
func (r *reconciler) replace(ctx context.Context, s *snapshot, a plan.Replace) error {
	for _, c := range a.Claims {
		if err := r.deleteClaim(ctx, s, c); err != nil {
			return err
		}
	}
	if a.Force {
		return r.client.Delete(ctx, s.pod(a.Seat, a.UID), client.Preconditions{UID: &a.UID}, client.GracePeriodSeconds(0))
	}
	return r.evict(ctx, s, a.Evict)
}

func (r *reconciler) deleteClaim(ctx context.Context, s *snapshot, c plan.Claim) error {
	claim := s.claim(c)
	if err := r.client.Delete(ctx, claim, client.Preconditions{UID: &c.UID}); err != nil {
		return fmt.Errorf("delete the claim %s: %w", claim.Name, err)
	}
	r.announce(ctx, s, corev1.EventTypeNormal, "ClaimDeleted", "deleted the claim "+claim.Name)
	return nil
}

func (r *reconciler) growClaim(ctx context.Context, s *snapshot, a plan.GrowClaim) error {
	claim := s.claim(a.Claim)
	err := r.patchClaim(ctx, claim, func(c *corev1.PersistentVolumeClaim) { c.Spec.Resources.Requests[corev1.ResourceStorage] = a.Size })
	if apierrors.IsForbidden(err) {
		return stalled(v1alpha1.ReasonGrowingVolumes, fmt.Errorf("%w; to move to a new volume of %s instead: kubectl annotate pod %s %s=true",
			err, &a.Size, s.names.Pod(a.Claim.Seat), v1alpha1.AnnotationReplace))
	}
	return err
}

func (r *reconciler) patchClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim, change func(*corev1.PersistentVolumeClaim)) error {
	next := claim.DeepCopy()
	change(next)
	return r.client.Patch(ctx, next, client.MergeFromWithOptions(claim, client.MergeFromWithOptimisticLock{}))
}
