package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

// loseVolumes leaves only the last voter with its data.
func (w *world) loseVolumes() {
	for _, p := range w.pods {
		if p.seat.Ordinal < len(w.pods)-1 {
			w.stop(p)
			w.claims[p.seat].membership = nil
		}
	}
	w.Status.Epoch = int64(w.epoch)
	w.run()
}

func (w *world) askToRecover(epoch int64, abandon ...string) *v1alpha1.ZKRecoveryStatus {
	w.recoveries = []v1alpha1.ZKRecovery{{ObjectMeta: metav1.ObjectMeta{UID: w.newUID()}, Spec: v1alpha1.ZKRecoverySpec{Epoch: epoch, Abandon: abandon}}}
	return &w.recoveries[0].Status
}

func TestARecoveryRunsOnceWhereverTheOperatorDies(t *testing.T) {
	for seed := range *seeds {
		c := &chaos{Rand: rand.New(rand.NewPCG(seed, 1))}
		c.world = serving(t, pick[int32](c, 3, 5))
		survivor := c.names.Pod(voter(len(c.pods) - 1))
		c.loseVolumes()
		if !strings.Contains(c.verdict(), fmt.Sprintf("epoch: %d}", c.epoch)) || len(c.log) > 0 {
			t.Fatalf("did %v, and says %s", c.log, c.verdict())
		}
		c.Spec.Replicas = pick[int32](c, 1, 3, 5)
		epoch := c.Status.Epoch
		status := c.askToRecover(epoch)
		for range 200 {
			c.advance(pick(c, seats...))
			c.reconcile(c.stale(), c.IntN(9))
			c.past = append(c.past[max(0, len(c.past)-30):], c.observe())
		}
		if c.run(); status.Phase != v1alpha1.PhaseSucceeded || status.Survivor != survivor || !strings.HasPrefix(c.verdict(), allIsWell) {
			t.Fatalf("seed %d ended with %+v and %s", seed, status, c.verdict())
		}
		c.loseVolumes()
		status = c.askToRecover(epoch)
		if c.run(); status.Phase != v1alpha1.PhaseFailed || c.Identity.Recovery.Count != 1 {
			t.Fatalf("seed %d: in a later outage, the same request ended with %+v", seed, status)
		}
	}
}

func TestARecoveryDoesNotGuess(t *testing.T) {
	w := serving(t, 3)
	expect := func(status *v1alpha1.ZKRecoveryStatus, want string) {
		t.Helper()
		if w.run(); !strings.Contains(fmt.Sprint(*status), want) {
			t.Fatalf("got %+v, want %q", status, want)
		}
	}
	expect(w.askToRecover(int64(w.epoch)), "Failed refused, because zk-2 leads")
	w.crash(0)
	w.loseVolumes()
	expect(w.askToRecover(w.Status.Epoch), "Pending waiting for zk-0")
	expect(w.askToRecover(w.Status.Epoch, "zk-0"), "Succeeded")
}

func TestTheSurvivorIsChosenByEpochAndThenByZxid(t *testing.T) {
	w := serving(t, 7)
	w.loseVolumes()
	w.askToRecover(9)
	o := w.observe()
	for ordinal, position := range map[int][2]int64{1: {8, 900}, 2: {9, 501}, 6: {9, 500}} {
		r := o.Pods[voter(ordinal)].Report
		r.State, r.Epoch, r.Logged = adminapi.Electing, adminapi.Epoch(position[0]), adminapi.Zxid(position[1])
	}
	if got := Next(o).Identity.Recovery; got.Survivor != voter(2) || got.Zxid != 501 {
		t.Errorf("chose %+v", got)
	}
}

func TestNoMemberStartsOverAnothersClaims(t *testing.T) {
	claims := func(of v1alpha1.Predecessor, n int) (all []FormerClaim) {
		for _, s := range render.Voters.Seats(n) {
			all = append(all, FormerClaim{Seat: s, Of: of})
		}
		return all
	}
	for _, c := range []struct {
		adopt  v1alpha1.Predecessor
		former Former
		want   string
		tasks  int
	}{
		{"", Former{Claims: claims(v1alpha1.Bitnami, 3)}, "spec.bootstrap.adopt.from: Bitnami", 0},
		{"", Former{Claims: claims(v1alpha1.Pravega, 1)}, "spec.bootstrap.adopt.from: Pravega", 0},
		{v1alpha1.Bitnami, Former{Claims: claims(v1alpha1.Bitnami, 2)}, "no claim data-zk-2", 0},
		{v1alpha1.Bitnami, Former{Claims: claims(v1alpha1.Bitnami, 4)}, "data-zk-3 is beyond", 0},
		{v1alpha1.Bitnami, Former{Claims: claims(v1alpha1.Pravega, 3)}, "labels of Pravega", 0},
		{v1alpha1.Pravega, Former{Claims: claims(v1alpha1.Pravega, 3), DeletesClaims: true}, "reclaimPolicy", 0},
		{v1alpha1.Pravega, Former{Claims: claims(v1alpha1.Pravega, 3)}, "skipACL", 0},
		{v1alpha1.Bitnami, Former{Claims: claims(v1alpha1.Bitnami, 3), Running: "the pod zk-0"}, "checking", 1},
		{v1alpha1.Bitnami, Former{Claims: claims(v1alpha1.Bitnami, 3)}, "copying", 3},
	} {
		w := newWorld(3, t.Fatalf)
		if c.adopt != "" {
			w.Spec.Bootstrap = &v1alpha1.Bootstrap{Adopt: &v1alpha1.Adopt{From: c.adopt}}
		}
		w.Identity = w.Begin(render.Identity{})
		o := w.observe()
		o.Former = c.former
		if p := Next(o); !p.Shape.Withheld || len(p.Tasks) != c.tasks || !strings.Contains(p.Step.Message, c.want) {
			t.Errorf("got %+v and %d tasks, want %q and %d", p.Step, len(p.Tasks), c.want, c.tasks)
		}
	}
}

func TestNothingIsRestoredOrMovedOverAnUnknownClaim(t *testing.T) {
	for _, b := range []v1alpha1.Bootstrap{
		{Restore: &v1alpha1.Restore{BackupPlace: v1alpha1.BackupPlace{Claim: &v1alpha1.ClaimPath{Name: "vault"}}}},
		{Migrate: &v1alpha1.Migrate{From: "a:2181", Step: v1alpha1.StepMove}},
	} {
		w := newWorld(3, t.Fatalf)
		w.Spec.Bootstrap = &b
		w.Identity = w.Begin(render.Identity{})
		o := w.observe()
		o.Former.Claims = []FormerClaim{{Seat: voter(2)}}
		if p := Next(o); !p.Shape.Withheld || len(p.Tasks) > 0 || !strings.Contains(p.Step.Message, "data-zk-2 was not made by this operator") {
			t.Errorf("got %+v and %d tasks", p.Step, len(p.Tasks))
		}
	}
}

func TestScheduledBackups(t *testing.T) {
	w := serving(t, 3)
	w.UID, w.CreationTimestamp = "zk", metav1.NewTime(w.now)
	w.Spec.Backup = &v1alpha1.Backup{Schedule: "@hourly", Keep: 2, BackupPlace: v1alpha1.BackupPlace{Claim: &v1alpha1.ClaimPath{Name: "vault"}}}
	var backups []v1alpha1.ZKBackup
	// pass lets time go by, and has each task end in the same way.
	pass := func(d time.Duration, end Task) {
		w.now = w.now.Add(d)
		tasks := map[string]Task{}
		for range 5 {
			o := w.observe()
			o.Backups, o.Tasks = backups, tasks
			p := Backups(o)
			w.Status.Backup = Status(o, Outcome{}).Backup
			for _, task := range p.Tasks {
				tasks[task.Name] = end
			}
			backups = append(slices.DeleteFunc(backups, func(b v1alpha1.ZKBackup) bool {
				return slices.ContainsFunc(slices.Concat(p.Changed, p.Expired), func(other v1alpha1.ZKBackup) bool { return other.UID == b.UID })
			}), p.Changed...)
			if b := p.Due; b != nil {
				b.UID, b.CreationTimestamp, b.OwnerReferences = types.UID(b.Name), metav1.NewTime(w.now), []metav1.OwnerReference{{UID: w.UID, Controller: new(true)}}
				backups = append(backups, *b)
			}
		}
	}
	expect := func(want string) {
		t.Helper()
		count := map[v1alpha1.Phase]int{}
		for _, b := range backups {
			count[b.Status.Phase]++
		}
		if fmt.Sprint(count) != want {
			t.Fatalf("got %v, want %s", count, want)
		}
	}
	good := Task{Succeeded: true, Output: `{"file": "good"}`}
	pass(time.Second, good)
	expect("map[]")
	pass(100*time.Hour, good)
	expect("map[Succeeded:1]")
	pass(time.Hour, good)
	pass(time.Hour, good)
	for range 5 {
		pass(time.Hour, Task{Failures: backupAttempts, Error: "denied"})
	}
	expect("map[Failed:3 Succeeded:2]")
	if s := w.Status.Backup; s.LastSuccess.File != "good" || s.LastFailure.Message != "denied" || !s.LastFailure.Time.After(s.LastSuccess.Time.Time) {
		t.Errorf("%+v", s)
	}
}
