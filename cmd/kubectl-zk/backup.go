package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/cmd/internal/show"
)

func (p *plugin) backupCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "backup ENSEMBLE", Short: "Take a backup now, to the place in spec.backup", Args: cobra.ExactArgs(1)}
	w := p.newWaiter(cmd, time.Hour)
	return p.onEnsemble(cmd, func(ctx context.Context, e *v1alpha1.ZKEnsemble) error {
		if e.Spec.Backup == nil {
			return fmt.Errorf("%s has no spec.backup to say where backups go; set it, or create a ZKBackup that names a place", e.Name)
		}
		b := &v1alpha1.ZKBackup{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, GenerateName: e.Name + "-"}, Spec: v1alpha1.ZKBackupSpec{Ensemble: e.Name}}
		if err := p.kube.Create(ctx, b); err != nil {
			return err
		}
		outcome := "asked for the backup " + b.Name
		if w.wait {
			if err := w.awaitBackup(ctx, b); err != nil {
				return err
			}
			outcome = fmt.Sprintf("%s: %s at zxid %s, in %s", b.Name, show.Size(b.Status.Size), b.Status.Zxid, b.Status.Location)
		}
		return result(p, b, func() error {
			_, err := fmt.Fprintln(p.out, show.Line(outcome))
			return err
		})
	})
}

func (w *waiter) awaitBackup(ctx context.Context, b *v1alpha1.ZKBackup) error {
	return w.await(ctx, func(ctx context.Context) (bool, error) {
		switch err := w.kube.Get(ctx, w.key(b.Name), b); {
		case err != nil:
			return false, err
		case b.Status.Phase == v1alpha1.PhaseFailed:
			return false, fmt.Errorf("the backup %s failed: %s", b.Name, b.Status.Message)
		case b.Status.Phase != "" && !b.Status.Phase.Final():
			w.progress(fmt.Sprintf("%s is %s %s", b.Name, b.Status.Phase, b.Status.Message))
		}
		return b.Status.Phase.Final(), nil
	})
}
