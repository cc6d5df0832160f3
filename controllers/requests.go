package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/plan"
)

// +kubebuilder:rbac:groups=zkensemble.io,resources=zkbackups,verbs=list;watch;create;delete
// +kubebuilder:rbac:groups=zkensemble.io,resources=zkrecoveries,verbs=list;watch
// +kubebuilder:rbac:groups=zkensemble.io,resources=zkbackups/status;zkrecoveries/status,verbs=update

// observeRequests finds the ensemble's backups and recoveries.
func (r *reconciler) observeRequests(ctx context.Context, reader client.Reader, s *snapshot) error {
	var backups v1alpha1.ZKBackupList
	var recoveries v1alpha1.ZKRecoveryList
	// A backup's status is written only over the version that was seen, so the cache will always do.
	err := errors.Join(
		r.client.List(ctx, &backups, client.InNamespace(s.Namespace), client.MatchingFields{byEnsemble: s.Name}),
		s.listLabelled(ctx, reader, &recoveries, nil))
	s.Backups = slices.DeleteFunc(backups.Items, func(b v1alpha1.ZKBackup) bool { return b.DeletionTimestamp != nil })
	s.Recoveries = slices.DeleteFunc(recoveries.Items, func(r v1alpha1.ZKRecovery) bool { return r.Spec.Ensemble != s.Name || r.DeletionTimestamp != nil })
	slices.SortFunc(s.Recoveries, func(a, b v1alpha1.ZKRecovery) int { return cmp.Compare(a.Name, b.Name) })
	return err
}

func (r *reconciler) reportRecoveries(ctx context.Context, s *snapshot, changed []v1alpha1.ZKRecovery) error {
	for _, request := range changed {
		if err := r.client.Status().Update(ctx, &request); err != nil {
			return err
		}
		if status := request.Status; status.Phase == v1alpha1.PhaseRunning {
			r.announce(ctx, s, corev1.EventTypeWarning, string(v1alpha1.ReasonRecovering),
				fmt.Sprintf("the ZKRecovery %s keeps the history of %s, up to zxid %s", request.Name, status.Survivor, status.Zxid))
		}
	}
	return nil
}

// tendBackups goes on whatever holds up the rest of the ensemble's work, which is when a backup matters most.
func (r *reconciler) tendBackups(ctx context.Context, s *snapshot) error {
	if !s.ownsSecret() || s.rekeyed {
		return nil // No member would accept a certificate yet.
	}
	ctx, cancel := context.WithTimeout(ctx, actTimeout)
	defer cancel()
	p := plan.Backups(s.Observed)
	tasksErr := r.runTasks(ctx, s, backupKind, p.Tasks)
	errs := []error{tasksErr}
	for _, b := range p.Changed {
		if tasksErr != nil && b.Status.Phase == v1alpha1.PhaseRunning {
			b.Status.Message = brief(tasksErr.Error())
		}
		err := r.client.Status().Update(ctx, &b)
		if errs = append(errs, err); err == nil && b.Status.Phase == v1alpha1.PhaseFailed {
			r.announce(ctx, s, corev1.EventTypeWarning, "BackupFailed", b.Name+": "+b.Status.Message)
		}
	}
	if p.Due != nil {
		p.Due.OwnerReferences = controlledBy(ensembleKind, s.ZKEnsemble)
		errs = append(errs, r.client.Create(ctx, p.Due))
	}
	for _, b := range p.Expired {
		errs = append(errs, client.IgnoreNotFound(r.client.Delete(ctx, &b, client.Preconditions{UID: &b.UID})))
	}
	return errors.Join(errs...)
}
