package controllers

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

func TestABackupIsDueUntilOneSucceeds(t *testing.T) {
	last, next := new(metav1.Unix(100, 0)), new(metav1.Unix(200, 0))
	at := func(seconds int64) *v1alpha1.BackupOutcome {
		return &v1alpha1.BackupOutcome{Time: metav1.Unix(seconds, 0)}
	}
	for name, c := range map[string]struct {
		status v1alpha1.BackupStatus
		want   *metav1.Time
	}{
		"no schedule any more": {v1alpha1.BackupStatus{LastScheduleTime: last}, nil},
		"before the first":     {v1alpha1.BackupStatus{NextScheduleTime: next}, next},
		"never a success":      {v1alpha1.BackupStatus{LastScheduleTime: last, NextScheduleTime: next}, last},
		"an older success":     {v1alpha1.BackupStatus{LastScheduleTime: last, NextScheduleTime: next, LastSuccess: at(50)}, last},
		"a success since":      {v1alpha1.BackupStatus{LastScheduleTime: last, NextScheduleTime: next, LastSuccess: at(101)}, next},
	} {
		if got := backupDue(&c.status); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
