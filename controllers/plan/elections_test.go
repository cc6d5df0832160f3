package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

func TestAHandoffThatIsAskedForHappensOnce(t *testing.T) {
	for successor, want := range map[string][]string{"": {"handoff zk-0"}, "zk-1": {"handoff zk-1"}, "zk-2": nil, "zk-9": nil} {
		w := serving(t, 3)
		w.Annotations = map[string]string{v1alpha1.AnnotationHandoff: v1alpha1.HandoffRequest(w.status().Epoch, successor)}
		w.run()
		if !slices.Equal(w.log, want) || strings.HasPrefix(w.verdict(), allIsWell) == (successor == "zk-9") {
			t.Errorf("to %q: did %v, and says %s", successor, w.log, w.verdict())
		}
	}
}

func TestTheLastElectionsAreKeptWithTheOldLeadersCause(t *testing.T) {
	o := serving(t, 3).observe()
	hear := func(ordinal int, e adminapi.Election) v1alpha1.Election {
		o.Pods[voter(ordinal)].Report.LastElection = &e
		o.Status = Status(o, Outcome{})
		return o.Status.Elections[len(o.Status.Elections)-1]
	}
	for epoch := range adminapi.Epoch(15) {
		hear(2, adminapi.Election{Epoch: epoch, Cause: "the link ended"})
	}
	if last := hear(1, adminapi.Election{Epoch: 14, Cause: "the member started"}); last.Cause != "the link ended" || last.Leader != "zk-2" {
		t.Errorf("after a follower's word: %+v", last)
	}
	hear(0, adminapi.Election{Epoch: 14, Cause: "the disk stalled", Deposed: true})
	if last := hear(0, adminapi.Election{Epoch: 14, Cause: "the member started"}); last.Cause != "the disk stalled" {
		t.Errorf("after the old leader's word, and its restart: %+v", last)
	}
	if kept := o.Status.Elections; len(kept) != keptElections || kept[0].Epoch != 5 {
		t.Errorf("kept %+v", kept)
	}
}
