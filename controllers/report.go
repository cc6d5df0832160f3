package controllers

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/plan"
	"github.com/zkensemble/zkensemble/controllers/render"
)

// maxEventNote is the API server's limit.
const maxEventNote = 1024

// report writes the status if it has changed, and then tells of the change in Events.
func (r *reconciler) report(ctx context.Context, s *snapshot, outcome plan.Outcome) error {
	before, after := s.Status, plan.Status(s.Observed, outcome)
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	s.Status = after
	if err := r.client.Status().Update(ctx, s.ZKEnsemble); err != nil {
		return err
	}
	if after.Leader != "" && (after.Leader != before.Leader || after.Epoch != before.Epoch) {
		r.announce(ctx, s, corev1.EventTypeNormal, "LeaderElected", fmt.Sprintf("%s leads epoch %d", after.Leader, after.Epoch))
	}
	was, is := before.Readiness(), after.Readiness()
	stalls := isStalled(after) && !isStalled(before)
	switch {
	case outcome.Step.Action != nil: // takeStep has told of it.
	case stalls || is.Reason != was.Reason && (is.Reason == string(v1alpha1.ReasonNoQuorum) || is.Reason == string(v1alpha1.ReasonQuorumLost)):
		r.announce(ctx, s, corev1.EventTypeWarning, is.Reason, is.Message)
	case is.Reason != was.Reason:
		r.announce(ctx, s, corev1.EventTypeNormal, is.Reason, is.Message)
	}
	return nil
}

func isStalled(s v1alpha1.ZKEnsembleStatus) bool {
	return meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionStalled)
}

func (r *reconciler) announce(ctx context.Context, s *snapshot, kind, reason, message string) {
	log.FromContext(ctx).Info(message, "reason", reason)
	// The recorder folds Events that differ only in their message into one, so the action must tell them apart.
	r.events.Eventf(s.ZKEnsemble, nil, kind, reason, reason+"-"+render.Hash(message), "%s", clip(message, maxEventNote))
}
