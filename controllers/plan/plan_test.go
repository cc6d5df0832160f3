package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

// serving returns a settled ensemble whose last voter leads.
func serving(t *testing.T, replicas int32) *world {
	w := newWorld(replicas, t.Fatalf)
	w.run()
	w.elect(w.pod(int(replicas) - 1))
	w.run()
	w.log = nil
	return w
}

func (w *world) pod(ordinal int) *modelPod { return w.pods[voter(ordinal)] }

func (w *world) crash(ordinal int) {
	w.stop(w.pod(ordinal))
	w.pod(ordinal).crashed = true
}

func (w *world) status() v1alpha1.ZKEnsembleStatus {
	o := w.observe()
	return Status(o, Outcome{Step: Next(o).Step})
}

// verdict lists the conditions that are true, then Ready's reason and message.
func (w *world) verdict() string {
	status := w.status()
	var holding []string
	for _, c := range status.Conditions {
		if c.Status == "True" {
			holding = append(holding, c.Type)
		}
	}
	ready := status.Readiness()
	return fmt.Sprintf("%v %s: %s", holding, ready.Reason, ready.Message)
}

const allIsWell = "[Ready Available] Serving"

func TestWhatTheOperatorDoes(t *testing.T) {
	for _, c := range []struct {
		name     string
		replicas int32
		// given is followed by letting the operator do all that it will.
		given   func(w *world)
		does    string
		verdict string
	}{
		{"nothing, when nothing changes", 3, func(*world) {}, "", allIsWell},
		{"1 to 3 is one change", 1, func(w *world) { w.Spec.Replicas = 3 }, "reconfig 3+0", allIsWell},
		{"3 to 7 restarts nobody", 3, func(w *world) { w.Spec.Replicas = 7 }, "reconfig 7+0", allIsWell},
		{"a leader that is leaving hands off first", 5, func(w *world) { w.Spec.Replicas = 3 }, "handoff zk-0, reconfig 3+0", allIsWell},
		{"observers join by reconfig", 3, func(w *world) { w.Spec.Observers = 2 }, "reconfig 3+2", allIsWell},
		{"a dead leaver does not hold up a scale-down", 5, func(w *world) { w.crash(3); w.Spec.Replicas = 3 }, "handoff zk-0, reconfig 3+0", allIsWell},
		{
			"a scale-down waits for a member that would stay", 5, func(w *world) { w.crash(1); w.Spec.Replicas = 3 },
			"", "[Stalled Available] Scaling: waiting to change the voters: zk-1 is failing (cannot run)",
		},
		{"a change of mind before the joiners have synced changes nothing", 3, func(w *world) {
			for _, n := range w.nodes[3:] {
				w.powerOff(n)
			}
			w.Spec.Replicas = 5
			w.reconcile(w.observe(), 100)
			w.advance(voter(0))
			w.advance(voter(3))
			w.Spec.Replicas = 3
		}, "", allIsWell},
		{"members return to their old claims", 5, func(w *world) {
			w.Spec.Replicas = 3
			w.run()
			w.Spec.Replicas = 5
		}, "handoff zk-0, reconfig 3+0, reconfig 5+0", allIsWell},
		{"leavers' claims are deleted if the spec says so", 3, func(w *world) {
			w.Spec.Replicas, w.Spec.Storage.WhenScaled = 1, v1alpha1.Delete
		}, "handoff zk-0, reconfig 1+0, wipe zk-2, wipe zk-1", allIsWell},

		{"a rollout takes followers, observers, then the leader, with one election", 3, func(w *world) {
			w.Spec.Observers = 1
			w.run()
			w.elect(w.pod(0))
			w.Spec.Image = "zkpeer:1.1.0"
		}, "reconfig 3+1, evict zk-1, evict zk-2, evict zk-observer-0, handoff zk-1, evict zk-0", allIsWell},
		{"a lone voter restarts on request", 1, func(w *world) {
			w.Annotations = map[string]string{v1alpha1.AnnotationRestart: "now"}
		}, "evict zk-0", allIsWell},
		{
			"a rollout restarts no healthy voter while one is down", 5, func(w *world) { w.powerOff(w.nodes[1]); w.Spec.Image = "zkpeer:1.1.0" },
			"", "[Reconciling Available] RollingOut: waiting to stop zk-0: zk-1 is on node1, which is down (if it will not return: kubectl annotate pod zk-1 zkensemble.io/replace=true)",
		},
		{
			"a bad image stops at one follower", 3, func(w *world) { w.Spec.Image = missingImage },
			"evict zk-0", "[Stalled Available] RollingOut: waiting to stop zk-1: zk-0 is failing (cannot run)",
		},
		{"reverting a bad image heals that follower", 3, func(w *world) {
			w.Spec.Image = missingImage
			w.run()
			w.Spec.Image = "zkpeer:1.0.0"
		}, "evict zk-0, evict zk-0", allIsWell},
		{"a member that may recover is spared an image that has failed", 5, func(w *world) {
			w.Spec.Image = muteImage
			w.run()
			w.powerOff(w.nodes[1])
		}, "evict zk-0", "[Reconciling Available] RollingOut: waiting to roll out: zk-0 is electing; zk-1 is on node1"},
		{"a revert heals an ensemble that has no quorum", 3, func(w *world) {
			w.Spec.Image = muteImage
			w.run()
			w.remove(w.pod(1))
			w.run()
			w.Spec.Image = "zkpeer:1.0.0"
		}, "evict zk-0, evict zk-2, evict zk-0, evict zk-1, evict zk-2", allIsWell},

		{"new keys roll out like any change", 3, (*world).rekey, "evict zk-0, evict zk-1, handoff zk-0, evict zk-2", allIsWell},
		{
			"but not until every member trusts them", 3, func(w *world) { w.nodes[1].slow = true; w.rekey() },
			"", "[Reconciling Available] RollingOut: waiting to stop zk-0 until the kubelet has given zk-1 the new CA certificate",
		},
		{"renewed certificates restart nobody", 3, func(w *world) { w.Identity.Keyring.Certificates = []byte("renewed") }, "", allIsWell},

		{"a leader on a cordoned node hands off", 3, func(w *world) { w.nodes[2].Cordoned, w.nodes[0].Cordoned = true, true }, "handoff zk-1", allIsWell},
		{"it stays if every node is cordoned", 3, func(w *world) {
			for _, n := range w.nodes {
				n.Cordoned = true
			}
		}, "", allIsWell},
		{"all pods deleted at once need nothing", 3, func(w *world) {
			for _, p := range w.pods {
				w.remove(p)
			}
		}, "", allIsWell},
		{"a lost quorum restarts nobody, and stalls in time", 3, func(w *world) {
			w.powerOff(w.nodes[0])
			w.powerOff(w.nodes[1])
			w.run()
			w.now = w.now.Add(10 * time.Minute)
		}, "", "[Stalled] NoQuorum: waiting to elect a leader: zk-0 is on node0, which is down"},

		{"a deleted claim has its pod evicted", 3, func(w *world) { w.claims[voter(2)].Terminating = true }, "handoff zk-0, evict zk-2", allIsWell},
		{"a member on a dead node is replaced on request", 3, func(w *world) {
			w.powerOff(w.nodes[0])
			w.advance(voter(0))
			w.pod(0).Replace = true
		}, "wipe zk-0, force zk-0", allIsWell},
		{"two requests are taken in turn", 3, func(w *world) { w.pod(0).Replace, w.pod(1).Replace = true, true },
			"wipe zk-0, evict zk-0, wipe zk-1, evict zk-1", allIsWell},
		{"a claim that is already deleted goes before a request", 3, func(w *world) { w.claims[voter(1)].Terminating, w.pod(0).Replace = true, true },
			"evict zk-1, wipe zk-0, evict zk-0", allIsWell},
		{
			"nothing is wiped unless the others hold a quorum", 3, func(w *world) { w.crash(0); w.pod(1).Replace = true },
			"", "[Stalled Available] Replacing: waiting to replace zk-1: zk-0 is failing",
		},
		{
			"the only copy is never wiped", 1, func(w *world) { w.pod(0).Replace = true },
			"", "[Stalled Available] Replacing: zk-0 holds the only copy of the data",
		},
		{"a request that cannot be met does not hold up a revert", 3, func(w *world) {
			w.Spec.Image = missingImage
			w.run()
			w.remove(w.pod(1))
			w.remove(w.pod(2))
			w.run()
			w.pod(0).Replace, w.pod(1).Replace, w.Spec.Image = true, true, "zkpeer:1.0.0"
		}, "evict zk-0, evict zk-0, evict zk-1, evict zk-2", allIsWell},
		{"volumes grow with no restart", 3, func(w *world) { w.Spec.Storage.Size = resource.MustParse("20Gi") }, "", allIsWell},
		{"hibernation keeps the claims whatever the retention", 3, func(w *world) {
			w.Spec.Hibernated, w.Spec.Storage.WhenScaled = true, v1alpha1.Delete
		}, "", "[Ready] Hibernated"},
		{"it wakes with the membership that it had, and then scales", 5, func(w *world) {
			w.Spec.Hibernated = true
			w.run()
			w.Spec.Hibernated, w.Spec.Replicas = false, 1
		}, "handoff zk-0, reconfig 1+0", allIsWell},
		{"it finds the data on waking, though the only pod that the spec asks for has none", 3, func(w *world) {
			w.Spec.Hibernated = true
			w.run()
			delete(w.claims, voter(0))
			w.Spec.Hibernated, w.Spec.Replicas = false, 1
		}, "handoff zk-0, reconfig 1+0", allIsWell},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := serving(t, c.replicas)
			c.given(w)
			w.run()
			if did := strings.Join(w.log, ", "); did != c.does {
				t.Errorf("did  %s\nwant %s", did, c.does)
			}
			if got := w.verdict(); !strings.HasPrefix(got, c.verdict) {
				t.Errorf("says %s\nwant %s", got, c.verdict)
			}
		})
	}
}

func TestLinksBecomeSecureOneRolloutAtATime(t *testing.T) {
	w := newWorld(3, t.Fatalf)
	w.Identity.Links = render.LinksOpen
	w.run()
	if did := strings.Join(w.log, ", "); strings.Count(did, "evict") != 6 || strings.Count(did, "handoff") != 2 || w.pod(0).links != render.LinksSecure {
		t.Errorf("did %s, and reached the stage %v", did, w.pod(0).links)
	}
}

func TestLinksStayOpenWhileTheMembershipHoldsAnothersServer(t *testing.T) {
	o := serving(t, 3).observe()
	o.Identity.Links = render.LinksOpen
	o.Sets[render.Voters] = Set{Pods: 3, Revision: o.Revision(), Current: true}
	for seat, pod := range o.Pods {
		pod.Revision = o.Revision()
		o.Pods[seat] = pod
	}
	if p := Next(o); p.Identity.Links != render.LinksMixed || !p.Risky || p.Step.Done() {
		t.Errorf("with only our own: %+v", p)
	}
	o.Pods[voter(2)].Report.Membership += "\nserver.50=apache:2888:3888:observer\n"
	if links := Next(o).Identity.Links; links != render.LinksOpen {
		t.Errorf("moved to %v", links)
	}
}

func TestNoScalingUntilFoundingIsForbidden(t *testing.T) {
	w := newWorld(1, t.Fatalf)
	w.Spec.Replicas = 3
	if p := Next(w.observe()); p.Shape.Pods[render.Voters] != 1 || !strings.Contains(p.Step.Message, "before it can scale") {
		t.Fatalf("before founding: %+v", p)
	}
	w.run()
	if w.founders != 0 || w.pod(1).founders != 0 || w.pod(2).founders != 0 || !slices.Equal(w.log, []string{"reconfig 3+0"}) {
		t.Errorf("joiners could found an ensemble of their own; did %v", w.log)
	}
}

func TestMemberThatTheLeaderHasLostLeavesTheServiceUntilItReturns(t *testing.T) {
	w := serving(t, 3)
	w.powerOff(w.nodes[0])
	w.reconcile(w.observe(), 100)
	if p := w.pod(0); !p.Ready || p.Labels != (Labels{Role: "unknown"}) {
		t.Fatalf("before Kubernetes has noticed: %+v", p.Pod)
	}
	if w.evict(w.pod(1)) {
		t.Error("the budget let a second voter go")
	}
	w.nodes[0].off = false
	w.run()
	if got := w.pod(0).Labels; got != (Labels{Role: "follower", InService: true}) {
		t.Errorf("after its return: %+v", got)
	}
}

func TestVoterIsNotCountedOnDoubtfulEvidence(t *testing.T) {
	for name, doubt := range map[string]func(pod *Pod, leader *adminapi.Status){
		"the report is of an earlier pod": func(p *Pod, _ *adminapi.Status) { p.Report.Instance = "earlier" },
		"it follows an earlier leader":    func(p *Pod, _ *adminapi.Status) { p.Report.Epoch-- },
		"its pod is terminating":          func(p *Pod, _ *adminapi.Status) { p.Terminating = true },
		"its pod is not ready":            func(p *Pod, _ *adminapi.Status) { p.Ready = false },
		"it does not answer":              func(p *Pod, _ *adminapi.Status) { p.Report = nil },
		"the leader says it is behind":    func(_ *Pod, l *adminapi.Status) { l.Learners[0].Synced = false },
		"the membership is changing":      func(_ *Pod, l *adminapi.Status) { l.Reconfiguring = true },
	} {
		w := serving(t, 3)
		w.Spec.Image = "zkpeer:1.1.0"
		w.sets[render.Voters].spec.revision, w.sets[render.Voters].seen.revision = w.Revision(), w.Revision()
		o := w.observe()
		pod := o.Pods[voter(0)]
		doubt(&pod, o.Pods[voter(2)].Report)
		pod.Revision = w.Revision()
		o.Pods[voter(0)] = pod
		if step := Next(o).Step; step.Action != nil || step.Done() {
			t.Errorf("%s: %+v", name, step)
		}
	}
}

func TestStatusOfAServingEnsemble(t *testing.T) {
	o := serving(t, 3).observe()
	o.OperatorImage = "registry:5000/zkpeer:1.0.1"
	got := Status(o, Outcome{})
	got.Conditions = nil
	member := func(i int, role v1alpha1.MemberRole) v1alpha1.MemberStatus {
		return v1alpha1.MemberStatus{Name: fmt.Sprint("zk-", i), ID: int64(i + 1), Role: role, State: "Serving", Node: fmt.Sprint("node", i), Image: "zkpeer:1.0.0"}
	}
	want := v1alpha1.ZKEnsembleStatus{
		Leader: "zk-2", Epoch: 2, Replicas: 3, ReadyReplicas: 3, FailuresTolerated: 1, ConnectString: "zk.shop.svc:2181",
		ClientsFrom:  "the namespace shop only; spec.networkPolicy.allowFrom admits more",
		Selector:     "app.kubernetes.io/managed-by=zkoperator,zkensemble.io/ensemble=zk,zkensemble.io/group=voter",
		Members:      []v1alpha1.MemberStatus{member(0, "Follower"), member(1, "Follower"), member(2, "Leader")},
		OnOlderImage: []string{"zk-0", "zk-1", "zk-2"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDeposedLeaderThatHasYetToNoticeIsNotReported(t *testing.T) {
	w := serving(t, 3)
	deposed := w.observe().Pods[voter(2)]
	w.powerOff(w.nodes[2])
	w.advance(voter(0))
	o := w.observe()
	o.Pods[voter(2)] = deposed
	if s := Status(o, Outcome{}); s.Leader != "zk-0" || s.Members[2].Role != v1alpha1.RoleUnknown || s.ReadyReplicas != 2 {
		t.Errorf("%+v", s)
	}
}

func TestFailuresToleratedCountsNodes(t *testing.T) {
	for placement, want := range map[string]int32{"a": 0, "abc": 1, "aab": 0, "aaa": 0, "abcde": 2, "aabbc": 1, "abcdd": 1, "aaabc": 0, "abcdefg": 3} {
		w := serving(t, int32(len(placement)))
		for i, node := range placement {
			w.nodes[i].Name = string(node)
		}
		if got := w.status().FailuresTolerated; got != want {
			t.Errorf("voters on nodes %s: %d, want %d", placement, got, want)
		}
	}
}

func TestAncestorChrootIsCreatedFirstAndEachOnlyOnce(t *testing.T) {
	w := serving(t, 3)
	w.Spec.Chroots = []v1alpha1.Chroot{{Path: "/a/b"}, {Path: "/a"}, {Path: "/ab"}}
	for _, want := range [][]string{{"/a", "/ab"}, {"/a/b"}, nil} {
		var created []string
		for _, chore := range Next(w.observe()).Chores {
			created = append(created, chore.(CreateChroot).Chroot.Path)
		}
		if !slices.Equal(created, want) {
			t.Fatalf("created %v, want %v", created, want)
		}
		w.Status = Status(w.observe(), Outcome{Chroots: created})
	}
}
