package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
)

// +kubebuilder:rbac:groups=monitoring.coreos.com,resources=podmonitors,verbs=get;create;patch;delete

// recheckMonitor stands in for a watch, which a kind that may not exist cannot have.
const recheckMonitor = time.Minute

// registerPodMonitors adds a controller of its own, so that nothing about Prometheus can hold an ensemble up.
func (r *reconciler) registerPodMonitors(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named("podmonitor").
		For(&v1alpha1.ZKEnsemble{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(reconcile.AsReconciler(r.client, podMonitors{r}))
}

type podMonitors struct{ *reconciler }

func (r podMonitors) Reconcile(ctx context.Context, e *v1alpha1.ZKEnsemble) (reconcile.Result, error) {
	if e.Spec.Paused || e.DeletionTimestamp != nil {
		return reconcile.Result{}, nil
	}
	err := r.tend(ctx, e)
	if e.Spec.Monitoring == nil {
		if meta.IsNoMatchError(err) {
			err = nil
		}
		return reconcile.Result{}, err
	}
	if err != nil {
		r.events.Eventf(e, nil, corev1.EventTypeWarning, "NoPodMonitor", "Monitor", "%s", clip("cannot make a PodMonitor: "+err.Error(), maxEventNote))
	}
	return reconcile.Result{RequeueAfter: recheckMonitor}, nil
}

func (r podMonitors) tend(ctx context.Context, e *v1alpha1.ZKEnsemble) error {
	want := render.PodMonitor(e)
	want.SetOwnerReferences([]metav1.OwnerReference{{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: "ZKEnsemble", Name: e.Name, UID: e.UID, Controller: new(true),
	}})
	want, err := intent(want)
	if err != nil {
		return err
	}
	live := render.PodMonitor(e)
	err = r.uncached.Get(ctx, client.ObjectKeyFromObject(want), live)
	switch exists, wanted := err == nil, e.Spec.Monitoring != nil; {
	case client.IgnoreNotFound(err) != nil:
		return err
	case !wanted && exists && metav1.IsControlledBy(live, e):
		return r.client.Delete(ctx, live, client.Preconditions{UID: new(live.GetUID())})
	case !wanted || exists && covers(live.Object, want.Object):
		return nil
	case exists && !metav1.IsControlledBy(live, e):
		return nameTaken("PodMonitor", e.Name)
	default:
		return r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(want), client.ForceOwnership)
	}
}
