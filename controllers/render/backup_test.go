package render

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestACloneDeletesNoneOfTheOriginalsBackups(t *testing.T) {
	series := func(uid types.UID, at time.Time) string {
		e := ensemble(t, "{backup: {keep: 2, claim: {name: vault}}}")
		e.UID = uid
		b := e.ScheduledBackup(at)
		b.OwnerReferences = []metav1.OwnerReference{{UID: uid, Controller: new(true)}}
		task := e.BackupTask(b, b.Spec.BackupPlace, nil)
		args := task.container().Args
		return args[slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--series=") })]
	}
	first, later := time.Unix(0, 0), time.Unix(3600, 0)
	if own, next, clones := series("original", first), series("original", later), series("clone", first); own != next || own == clones {
		t.Errorf("the original has %s and then %s, and its clone %s", own, next, clones)
	}
}
