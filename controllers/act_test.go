package controllers

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"

	"github.com/zkensemble/zkensemble/controllers/plan"
	"github.com/zkensemble/zkensemble/controllers/render"
)

func TestSuccessorOfWhatWasObservedIsNotDestroyed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	stop := s.startOperator("zkpeer:1.0.0")
	s.serve("zk", "{replicas: 1}")
	stop()
	e, seat := s.ensemble("zk"), render.Seat{Group: render.Voters}
	earlier := get[corev1.PersistentVolumeClaim](s, "data-zk-0")
	earlier.UID = "earlier"
	seen := &snapshot{names: render.NamesOf(e), claims: []corev1.PersistentVolumeClaim{*earlier}}
	seen.ZKEnsemble = e
	r := &reconciler{client: kube, events: &events.FakeRecorder{}}

	evict := plan.Evict{Seat: seat, UID: "earlier"}
	for _, action := range []plan.Action{plan.DeleteClaim{Claim: plan.Claim{Seat: seat, UID: "earlier"}}, evict, plan.Replace{Evict: evict, Force: true}} {
		if err := r.perform(t.Context(), seen, action); !isStale(err) {
			t.Errorf("%T: %v", action, err)
		}
	}
}
