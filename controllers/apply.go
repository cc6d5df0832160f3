package controllers

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
)

// annotationApplied sums up what was last applied, which shows a field that has since left the spec.
const annotationApplied = "zkensemble.io/applied"

// applyAll makes the ensemble's objects these and no others, and writes only those that differ.
func (r *reconciler) applyAll(ctx context.Context, s *snapshot, objects []render.Object) error {
	leftOver := maps.Clone(s.objects)
	for _, want := range objects {
		id := objectID{want.GetObjectKind().GroupVersionKind().Kind, want.GetName()}
		delete(leftOver, id)
		if err := r.apply(ctx, s, want, s.objects[id]); err != nil {
			return fmt.Errorf("apply the %s %s: %w", id.kind, id.name, err)
		}
	}
	for id, object := range leftOver {
		if metav1.IsControlledBy(object, s.ZKEnsemble) && object.GetDeletionTimestamp() == nil {
			if err := r.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}); err != nil {
				return fmt.Errorf("delete the %s %s: %w", id.kind, id.name, err)
			}
		}
	}
	return nil
}

func (r *reconciler) apply(ctx context.Context, s *snapshot, want, live client.Object) error {
	want.SetOwnerReferences(controlledBy(ensembleKind, s.ZKEnsemble))
	u, err := intent(want)
	if err != nil {
		return err
	}
	if live == nil {
		if err := r.checkNameIsFree(ctx, s, want); err != nil {
			return err
		}
		if done, err := r.takeFormerAddress(ctx, s, u); done || err != nil {
			return err
		}
	} else {
		live.GetObjectKind().SetGroupVersionKind(u.GroupVersionKind()) // A list's items have none.
		if have, err := runtime.DefaultUnstructuredConverter.ToUnstructured(live); err != nil || covers(have, u.Object) {
			return err
		}
	}
	if set, ok := live.(*appsv1.StatefulSet); ok {
		if set.DeletionTimestamp != nil || !sameClaimTemplates(set, want.(*appsv1.StatefulSet)) {
			return r.vacate(ctx, set)
		}
		u.SetResourceVersion(set.ResourceVersion) // The number of pods was decided from this version.
	}
	return r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(u), client.ForceOwnership)
}

// intent returns the fields of an object that the operator has an opinion on.
func intent(object client.Object) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	return &unstructured.Unstructured{Object: fields},
		unstructured.SetNestedField(fields, render.Hash(fields), "metadata", "annotations", annotationApplied)
}

// covers reports whether have holds all that want does. What the API server or anyone else has added is no difference.
func covers(have, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		have, _ := have.(map[string]any)
		for key, value := range want {
			if !covers(have[key], value) {
				return false
			}
		}
		return true
	case []any:
		have, _ := have.([]any)
		return !slices.ContainsFunc(want, func(w any) bool {
			return !slices.ContainsFunc(have, func(h any) bool { return covers(h, w) })
		})
	default:
		return want == nil || have == want
	}
}

// checkNameIsFree keeps the operator from taking over an object that is another's.
func (r *reconciler) checkNameIsFree(ctx context.Context, s *snapshot, want client.Object) error {
	kind := want.GetObjectKind().GroupVersionKind()
	found := &metav1.PartialObjectMetadata{}
	found.SetGroupVersionKind(kind)
	switch err := r.uncached.Get(ctx, client.ObjectKeyFromObject(want), found); {
	case err != nil:
		return client.IgnoreNotFound(err)
	case s.bearsOurLabels(found):
		return errStale
	case metav1.IsControlledBy(found, s.ZKEnsemble):
		return nil // Ours, with its labels taken off.
	default:
		return nameTaken(kind.Kind, want.GetName())
	}
}

func (s *snapshot) bearsOurLabels(object client.Object) bool {
	return labels.SelectorFromSet(s.names.Owned()).Matches(labels.Set(object.GetLabels()))
}

func nameTaken(kind, name string) error {
	return stalled(v1alpha1.ReasonNameTaken, fmt.Errorf("a %s named %s exists and is not this ensemble's; delete it, or give the ensemble another name", kind, name))
}

func sameClaimTemplates(a, b *appsv1.StatefulSet) bool {
	return slices.EqualFunc(a.Spec.VolumeClaimTemplates, b.Spec.VolumeClaimTemplates, func(a, b corev1.PersistentVolumeClaim) bool {
		return maps.Equal(a.Annotations, b.Annotations) && a.Spec.Resources.Requests.Storage().Equal(*b.Spec.Resources.Requests.Storage())
	})
}

// vacate deletes a StatefulSet and leaves its pods running, for its successor to adopt.
// That is the only way to change its claim templates.
func (r *reconciler) vacate(ctx context.Context, set *appsv1.StatefulSet) error {
	if set.DeletionTimestamp == nil {
		unchanged := client.Preconditions{UID: &set.UID, ResourceVersion: &set.ResourceVersion}
		if err := r.client.Delete(ctx, set, unchanged, client.PropagationPolicy(metav1.DeletePropagationOrphan)); err != nil {
			return err
		}
	}
	return errStale
}
