// Package controllers is the operator's shell, and the only code that calls Kubernetes or a member.
// Each reconcile observes, has package plan decide, acts, and reports.
package controllers

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/plan"
)

// Changes arrive as events. These delays are for what only time changes, and for Secrets, which are not watched.
const (
	retryStale  = time.Second
	recheckBusy = 10 * time.Second
	recheckIdle = 10 * time.Minute
)

// errStale means that the world has moved on since it was observed.
var errStale = errors.New("the observation is out of date")

// errGone means that the ensemble has been deleted, or is about to be.
var errGone = errors.New("the ensemble is gone")

type reconciler struct {
	client    client.Client
	uncached  client.Reader
	events    events.EventRecorder
	members   *members
	peerImage string
	namespace string
	openShift bool
}

// Reconcile takes one ensemble one step towards its spec.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	again, err := r.round(ctx, req.NamespacedName)
	switch {
	case errors.Is(err, errGone):
		r.members.forget(req.NamespacedName)
		return reconcile.Result{}, nil
	case isStale(err):
		return reconcile.Result{RequeueAfter: retryStale}, nil
	case err != nil:
		return reconcile.Result{}, err
	default:
		return reconcile.Result{RequeueAfter: again}, nil
	}
}

// recheck returns how soon to look again if nothing happens.
func recheck(s *snapshot, step plan.Step) time.Duration {
	again := recheckBusy
	switch {
	case step.Reason == v1alpha1.ReasonAdopting && !step.Stalled:
		again = retryStale // The old servers are not watched, and clients are down from when they stop.
	case step.Done() && !slices.ContainsFunc(s.Backups, func(b v1alpha1.ZKBackup) bool { return !b.Status.Phase.Final() }):
		again = recheckIdle
	}
	if next := s.Status.Backup.NextScheduleTime; next != nil && next.After(s.Now) {
		again = min(again, next.Sub(s.Now))
	}
	return again
}

// round returns how soon the next should be.
func (r *reconciler) round(ctx context.Context, key client.ObjectKey) (time.Duration, error) {
	seen, err := r.observe(ctx, key, cached)
	if err != nil {
		return 0, err
	}
	p := plan.Next(seen.Observed)
	if !seen.Spec.Paused && (p.Risky || seen.rekeyed || !seen.ownsSecret()) {
		if seen, err = r.observe(ctx, key, fresh); err != nil {
			return 0, err
		}
		p = plan.Next(seen.Observed)
	}
	var outcome plan.Outcome
	if seen.Spec.Paused {
		err = r.renewOnly(ctx, seen)
	} else {
		outcome, err = r.act(ctx, seen, p)
	}
	if isStale(err) {
		return 0, err
	}
	if err != nil {
		outcome.Step, err = explain(err, outcome.Step)
	}
	err = errors.Join(err, r.report(ctx, seen, outcome), r.tendBackups(ctx, seen))
	return recheck(seen, outcome.Step), err
}

func isStale(err error) bool {
	return errors.Is(err, errStale) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
}

// obstacle is an error that is no fault of the operator's, and that only the status need mention.
type obstacle struct{ plan.Step }

func (o obstacle) Error() string { return o.Message }

func stalled(reason v1alpha1.Reason, err error) error {
	return obstacle{plan.Step{Reason: reason, Message: err.Error(), Stalled: true}}
}

// explain turns a failure into what the status says of it, and into the error, if any, to log and retry.
func explain(err error, planned plan.Step) (plan.Step, error) {
	if o, ok := errors.AsType[obstacle](err); ok {
		return o.Step, nil
	}
	refused := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	if refused || planned.Done() {
		planned.Reason = v1alpha1.ReasonRefused
	}
	return plan.Step{Reason: planned.Reason, Message: err.Error(), Stalled: refused}, err
}
