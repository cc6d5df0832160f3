package render

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/robfig/cron/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/pki"
)

// NextBackup returns when the schedule next fires after a time, or the zero time if there is no schedule.
func (e Ensemble) NextBackup(after time.Time) (time.Time, error) {
	if e.Spec.Backup == nil || e.Spec.Backup.Schedule == "" {
		return time.Time{}, nil
	}
	schedule, err := cron.ParseStandard(e.Spec.Backup.Schedule)
	if err != nil {
		return time.Time{}, err
	}
	next := schedule.Next(after.UTC())
	if next.IsZero() {
		return next, errors.New("no such day ever comes")
	}
	return next, nil
}

// ScheduledBackup has its own copy of the place, so that its status is true whatever becomes of the spec.
func (e Ensemble) ScheduledBackup(now time.Time) *v1alpha1.ZKBackup {
	return &v1alpha1.ZKBackup{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: e.Namespace, Name: e.Name + "-" + now.UTC().Format("20060102-150405"),
			Labels: map[string]string{v1alpha1.LabelEnsemble: e.Name, v1alpha1.LabelScheduled: strconv.FormatInt(now.Unix(), 10)},
		},
		Spec: v1alpha1.ZKBackupSpec{Ensemble: e.Name, BackupPlace: e.Spec.Backup.BackupPlace},
	}
}

// IsScheduled reports whether this ensemble's schedule made the backup.
func (e Ensemble) IsScheduled(b *v1alpha1.ZKBackup) bool {
	return b.Labels[v1alpha1.LabelScheduled] != "" && metav1.IsControlledBy(b, e.ZKEnsemble)
}

// PlaceOf is false if neither the backup nor the ensemble names a place.
func (e Ensemble) PlaceOf(b *v1alpha1.ZKBackup) (v1alpha1.BackupPlace, bool) {
	place := b.Spec.BackupPlace
	if place == (v1alpha1.BackupPlace{}) && e.Spec.Backup != nil {
		place = e.Spec.Backup.BackupPlace
	}
	return place, place != v1alpha1.BackupPlace{}
}

// BackupTask saves to a place from one of the given members.
func (e Ensemble) BackupTask(b *v1alpha1.ZKBackup, place v1alpha1.BackupPlace, from []Seat) Task {
	t := newTask("save", reportFlag, "--tls-dir="+backupKeyDir)
	t.Name, t.Backup = fmt.Sprintf("%s-backup-%s", e.Name, Hash([]string{string(b.UID), Location(place)})[:8]), b
	if e.IsScheduled(b) && e.Spec.Backup != nil {
		// The UID keeps a namesake from deleting these: one made after a disaster, or a clone, which has even the same id.
		t.arg("--series="+e.Name+"-"+Hash(e.UID)[:8], "--keep="+strconv.Itoa(int(e.Spec.Backup.Keep)))
	} else {
		t.arg("--series=" + b.Name)
	}
	for _, s := range from {
		t.arg(fmt.Sprintf("--from=https://%s:%d", NamesOf(e.ZKEnsemble).host(s), AdminPort))
	}
	t.arg(t.reach(place, false))
	mount{path: backupKeyDir, source: secretFiles(t.Name)}.addTo(&t.pod, t.container())
	return *t
}

// BackupSecret holds what a backup's task shows to the members. It has the task's name.
func (e Ensemble) BackupSecret(t Task, certificate, key pki.PEM) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: t.Name, Labels: NamesOf(e.ZKEnsemble).Tasks()},
		Data:       map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key, KeyAuthority: e.Identity.Keyring.Authorities},
	}
}
