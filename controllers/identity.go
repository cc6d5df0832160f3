package controllers

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/pki"
	"github.com/zkensemble/zkensemble/controllers/plan"
	"github.com/zkensemble/zkensemble/controllers/render"
)

const ensembleKind = "ZKEnsemble"

// observeIdentity reads the Secret, or makes up the identity to store in a new one. Either way, the certificates are those that are due.
func (r *reconciler) observeIdentity(ctx context.Context, _ client.Reader, s *snapshot) error {
	secret := &corev1.Secret{}
	switch err := r.uncached.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: s.names.Secret()}, secret); {
	case err == nil:
		s.secret = secret
		s.Identity, _ = render.IdentityOf(secret) // storeIdentity reports a Secret that is not usable.
	case apierrors.IsNotFound(err):
		s.Identity = r.newIdentity(s)
	default:
		return err
	}
	stored := s.Identity.Keyring
	renewed, err := stored.Renewed(pki.Need{Ensemble: s.Identity.ID, Holders: s.Holders(), InUse: s.authoritiesInUse}, s.Now)
	s.Identity.Keyring, s.Authority = renewed, renewed.Fingerprint()
	s.rekeyed = !bytes.Equal(renewed.AuthorityKey, stored.AuthorityKey)
	return err
}

// newIdentity keeps the id of claims that have outlived their Secret, and founds nothing over them.
func (r *reconciler) newIdentity(s *snapshot) render.Identity {
	id := render.Identity{ID: rand.Text(), Secret: rand.Text(), DefaultImage: r.peerImage}
	var marks []map[string]string
	for _, claim := range s.lastingClaims() {
		marks = append(marks, claim.Annotations)
	}
	if voters := s.set(render.Voters); voters != nil && metav1.IsControlledBy(voters, s.ZKEnsemble) {
		pods := voters.Spec.Template.Annotations
		id.Links, id.Recovery.Count = render.LinksOf(pods), render.RecoveriesOf(pods)
		for _, c := range voters.Spec.Template.Spec.Containers {
			if c.Name == render.Container && s.Spec.Image == "" {
				id.DefaultImage = c.Image // The operator may be newer, and a lost Secret is no reason to upgrade.
			}
		}
		if s.Spec.Bootstrap != nil { // There have been members, so the data has arrived, even if no claim says so yet.
			marks = append(marks, voters.Spec.VolumeClaimTemplates[0].Annotations)
		}
	}
	first := slices.IndexFunc(marks, func(m map[string]string) bool { return m[render.AnnotationEnsembleID] != "" })
	if first < 0 {
		return s.Begin(id)
	}
	id.ID, id.Origin.Adopted = marks[first][render.AnnotationEnsembleID], v1alpha1.Predecessor(marks[first][render.AnnotationAdopted])
	for _, m := range marks {
		id.Recovery.Count = max(id.Recovery.Count, render.RecoveriesOf(m))
	}
	return id
}

// lastingClaims leaves out those that are being deleted, or will be because an earlier ensemble of this name was.
func (s *snapshot) lastingClaims() []corev1.PersistentVolumeClaim {
	return slices.DeleteFunc(slices.Clone(s.claims), func(c corev1.PersistentVolumeClaim) bool {
		return c.DeletionTimestamp != nil || slices.ContainsFunc(c.OwnerReferences, func(o metav1.OwnerReference) bool {
			return o.Kind == ensembleKind && !s.isThisEnsemble(o)
		})
	})
}

func (s *snapshot) ownsSecret() bool {
	return s.secret != nil && slices.ContainsFunc(s.secret.OwnerReferences, s.isThisEnsemble)
}

func (s *snapshot) asOwner() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: ensembleKind, Name: s.Name, UID: s.UID}
}

// storeIdentity gives the Secret to the ensemble and to each claim, so that Kubernetes deletes it with the last of them.
func (r *reconciler) storeIdentity(ctx context.Context, s *snapshot, id render.Identity) error {
	want := s.names.IdentitySecret(id)
	want.OwnerReferences = []metav1.OwnerReference{s.asOwner()}
	for _, c := range s.lastingClaims() {
		want.OwnerReferences = append(want.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Name: c.Name, UID: c.UID})
	}
	err := cmp.Or(s.checkSecret(), s.checkOrigin())
	if err == nil && s.secret == nil {
		err = r.client.Create(ctx, want)
	} else if err == nil {
		err = r.updateSecret(ctx, s, want)
	}
	if err == nil && s.rekeyed && len(s.Pods) > 0 {
		r.announce(ctx, s, corev1.EventTypeWarning, "NewAuthority", "made a new CA and new keys, because the Secret "+want.Name+" or a key in it was missing")
	}
	return err
}

// renewOnly is all that is done for a paused ensemble, whose certificates would otherwise run out.
func (r *reconciler) renewOnly(ctx context.Context, s *snapshot) error {
	if !s.ownsSecret() || s.rekeyed {
		return nil
	}
	return r.storeIdentity(ctx, s, s.Identity)
}

func (r *reconciler) updateSecret(ctx context.Context, s *snapshot, want *corev1.Secret) error {
	next := s.secret.DeepCopy()
	next.OwnerReferences = want.OwnerReferences
	maps.Copy(next.Data, want.Data)
	if next.Annotations == nil {
		next.Annotations = map[string]string{}
	}
	maps.Copy(next.Annotations, want.Annotations)
	if equality.Semantic.DeepEqual(next, s.secret) {
		return nil
	}
	return r.client.Patch(ctx, next, client.MergeFromWithOptions(s.secret, client.MergeFromWithOptimisticLock{}))
}

func (s *snapshot) checkSecret() error {
	if s.secret == nil {
		return nil
	}
	if !s.ownsSecret() && !s.bearsOurLabels(s.secret) {
		return nameTaken("Secret", s.secret.Name)
	}
	if _, err := render.IdentityOf(s.secret); err != nil {
		return stalled(v1alpha1.ReasonRefused, err)
	}
	if !s.ownsSecret() && len(s.secret.OwnerReferences) > 0 && len(s.lastingClaims()) == 0 {
		// To adopt it would be to wait for ever for data that is being deleted.
		message := fmt.Sprintf("waiting for Kubernetes to delete the claims and the Secret of an earlier ensemble named %s", s.Name)
		return obstacle{plan.Step{Reason: v1alpha1.ReasonFounding, Message: message}}
	}
	return nil
}
