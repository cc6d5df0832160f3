package plan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

const (
	// BackupDeadline is how long a backup may take, with all its waiting.
	BackupDeadline = time.Hour
	backupAttempts = 3
	failuresKept   = 3
)

// BackupPlan is the work on an ensemble's backups. None of it bears on the members, or deletes a file.
type BackupPlan struct {
	// Changed are backups with a status to write. One that has ended keeps its task until that has been seen.
	Changed []v1alpha1.ZKBackup
	Tasks   []render.Task
	// Due is a backup to create, or nil.
	Due *v1alpha1.ZKBackup
	// Expired are objects to delete.
	Expired []v1alpha1.ZKBackup
}

// Backups plans one round of work on the backups.
func Backups(o Observed) BackupPlan {
	var p BackupPlan
	if len(o.Backups) == 0 && o.Spec.Backup == nil {
		return p
	}
	v := newView(o)
	room := map[v1alpha1.Phase]int32{v1alpha1.PhaseFailed: failuresKept}
	if v.Spec.Backup != nil {
		room[v1alpha1.PhaseSucceeded] = v.Spec.Backup.Keep
	}
	scheduleBusy := false
	for _, b := range slices.SortedFunc(slices.Values(v.Backups), func(a, b v1alpha1.ZKBackup) int { return scheduledAt(b).Compare(scheduledAt(a)) }) {
		switch phase := b.Status.Phase; {
		case !phase.Final():
			scheduleBusy = scheduleBusy || v.IsScheduled(&b)
			if status := v.backUp(&p, b); status != b.Status {
				b.Status = status
				p.Changed = append(p.Changed, b)
			}
		case v.IsScheduled(&b) && v.Spec.Backup != nil:
			if room[phase]--; room[phase] < 0 {
				p.Expired = append(p.Expired, b)
			}
		}
	}
	// After a pause, one backup stands for all that were missed.
	hasData := v.Identity.Founders == 0 && (v.Identity.Origin.Stage == render.Arrived || v.isMigrating())
	if next := v.backupStatus().NextScheduleTime; next != nil && !next.After(v.Now) && !scheduleBusy && hasData {
		p.Due = v.ScheduledBackup(v.Now)
	}
	return p
}

func scheduledAt(b v1alpha1.ZKBackup) time.Time {
	seconds, _ := strconv.ParseInt(b.Labels[v1alpha1.LabelScheduled], 10, 64)
	return time.Unix(seconds, 0)
}

func (v *view) backUp(p *BackupPlan, b v1alpha1.ZKBackup) v1alpha1.ZKBackupStatus {
	now := new(metav1.NewTime(v.Now))
	fail := func(message string) v1alpha1.ZKBackupStatus {
		return v1alpha1.ZKBackupStatus{Phase: v1alpha1.PhaseFailed, Message: message, CompletionTime: now}
	}
	place, named := v.PlaceOf(&b)
	if !named {
		return fail("there is nowhere to put it: give s3 or claim, here or in the ensemble's spec.backup")
	}
	var serving []render.Seat
	for _, m := range v.members.where(func(m *member) bool { return v.inSync(m) || v.followsOld(m) }) {
		serving = append(serving, m.Seat)
	}
	task := v.BackupTask(&b, place, serving)
	seen, begun := v.Tasks[task.Name]
	if begun || len(serving) > 0 {
		p.Tasks = append(p.Tasks, task)
	}
	var saved adminapi.Saved
	switch {
	case seen.Succeeded && json.Unmarshal([]byte(seen.Output), &saved) == nil:
		return v1alpha1.ZKBackupStatus{
			Phase: v1alpha1.PhaseSucceeded, CompletionTime: now, Message: strings.Join(saved.Warnings, "; "),
			Location: render.Location(place), File: saved.File, Zxid: saved.Zxid.String(), Size: saved.Size, SHA256: saved.SHA256,
		}
	case seen.Succeeded:
		return fail("its pod left no report")
	case seen.Failures >= backupAttempts:
		return fail(seen.Error)
	case v.Now.Sub(b.CreationTimestamp.Time) > BackupDeadline:
		return fail("gave up after an hour: " + b.Status.Message)
	case !begun && len(serving) == 0:
		return v1alpha1.ZKBackupStatus{Phase: v1alpha1.PhasePending, Message: "waiting for the ensemble to serve"}
	default:
		return v1alpha1.ZKBackupStatus{Phase: v1alpha1.PhaseRunning, Message: cmp.Or(seen.Error, seen.Trouble, "in the pod "+task.Name)}
	}
}

// backupStatus outlasts the objects that it was drawn from.
func (v *view) backupStatus() v1alpha1.BackupStatus {
	s := v.Status.Backup
	for _, b := range v.Backups {
		if at := scheduledAt(b); v.IsScheduled(&b) && (s.LastScheduleTime == nil || at.After(s.LastScheduleTime.Time)) {
			s.LastScheduleTime = new(metav1.NewTime(at))
		}
		last, ended := &s.LastFailure, b.Status.CompletionTime
		if b.Status.Phase == v1alpha1.PhaseSucceeded {
			last = &s.LastSuccess
		}
		if ended != nil && (*last == nil || ended.After((*last).Time.Time)) {
			*last = &v1alpha1.BackupOutcome{Name: b.Name, Time: *ended, File: b.Status.File, Message: b.Status.Message}
		}
	}
	s.NextScheduleTime = nil
	if next, _ := v.NextBackup(cmp.Or(s.LastScheduleTime, &v.CreationTimestamp).Time); !next.IsZero() && !v.Spec.Hibernated {
		s.NextScheduleTime = new(metav1.NewTime(next))
	}
	return s
}
