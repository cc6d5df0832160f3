package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Images that the model's kubelet cannot pull, and that run but never serve.
const (
	missingImage = "zkpeer:missing"
	muteImage    = "zkpeer:mute"
)

// world is a model of a cluster with one ensemble. It knows nothing of how plans are made.
type world struct {
	render.Ensemble
	names render.Names
	now   time.Time
	uids  int
	// fail is called when the operator has done harm.
	fail func(format string, args ...any)
	// log holds what the operator did to members.
	log []string

	sets   map[render.Group]*modelSet
	pods   map[render.Seat]*modelPod
	claims map[render.Seat]*modelClaim
	nodes  []*modelNode
	budget []render.Seat

	membership *quorum.Config // nil until founded
	pending    *quorum.Config // proposed, and not yet committed
	leader     *modelPod
	epoch      adminapi.Epoch
	founders   int          // as in the ConfigMap
	links      render.Links // likewise

	recoveries []v1alpha1.ZKRecovery
}

type template struct {
	pods            int
	revision, image string
	recovery        render.Recovery
}

// The StatefulSet controller acts on the template that it last saw.
type modelSet struct{ spec, seen template }

type modelPod struct {
	Pod
	seat                     render.Seat
	node                     *modelNode
	running, synced, crashed bool
	founders                 int          // as in the ConfigMap when the process started
	links                    render.Links // likewise
	// trusts is the newest CA that the kubelet has given the pod.
	trusts   string
	recovery render.Recovery // as in its arguments
}

type modelClaim struct {
	Claim
	node       *modelNode
	membership *quorum.Config // nil on an empty volume
	life       int            // the recoveries that its stamp counts
}

type modelNode struct {
	Node
	off bool
	// slow keeps the kubelet from updating its pods' files.
	slow bool
}

func voter(i int) render.Seat { return render.Seat{Group: render.Voters, Ordinal: i} }

func newWorld(replicas int32, fail func(string, ...any)) *world {
	e := &v1alpha1.ZKEnsemble{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "zk"},
		Spec: v1alpha1.ZKEnsembleSpec{
			Replicas: replicas, FirstID: 1, Image: "zkpeer:1.0.0",
			Storage: v1alpha1.Storage{Volume: v1alpha1.Volume{Size: resource.MustParse("10Gi")}},
		},
	}
	w := &world{
		Ensemble: render.Ensemble{ZKEnsemble: e, Identity: render.Identity{Founders: int(replicas)}},
		names:    render.NamesOf(e),
		now:      time.Unix(1e9, 0),
		fail:     fail,
		sets:     map[render.Group]*modelSet{},
		pods:     map[render.Seat]*modelPod{},
		claims:   map[render.Seat]*modelClaim{},
	}
	for i := range 7 {
		w.nodes = append(w.nodes, &modelNode{Node: Node{Name: fmt.Sprint("node", i)}})
	}
	return w
}

func (w *world) authority() string { return string(w.Identity.Keyring.AuthorityKey) }

// rekey is what comes of a lost Secret.
func (w *world) rekey() { w.Identity.Keyring.AuthorityKey = []byte(w.newUID()) }

func (w *world) newUID() types.UID {
	w.uids++
	return types.UID(fmt.Sprint("uid", w.uids))
}

// seats are all that a test may use.
var seats = append(render.Voters.Seats(7), render.Observers.Seats(2)...)

func (w *world) votes(s render.Seat) bool {
	return w.membership != nil && w.membership.IsVoter(w.names.ID(s))
}

func (w *world) quorumOf(counts func(*modelPod) bool) bool {
	return w.membership != nil && w.membership.IsQuorum(func(id quorum.ServerID) bool {
		p := w.pods[voter(int(id)-1)]
		return p != nil && counts(p)
	})
}

// lasting reports whether a quorum serves and will go on serving, unless something fails.
func (w *world) lasting() bool {
	return w.leader != nil && w.quorumOf(func(p *modelPod) bool {
		set := w.sets[render.Voters]
		return p.synced && !p.Terminating && p.seat.Ordinal < min(set.spec.pods, set.seen.pods)
	})
}

func (w *world) stop(p *modelPod) {
	p.running, p.synced = false, false
	if p == w.leader || !w.quorumOf(func(p *modelPod) bool { return p.synced }) {
		w.loseLeader()
	}
}

func (w *world) loseLeader() {
	w.leader, w.pending = nil, nil
	for _, p := range w.pods {
		p.synced = false
	}
}

func (w *world) powerOff(n *modelNode) {
	n.off = true
	for _, p := range w.pods {
		if p.node == n {
			w.stop(p)
		}
	}
}

func (w *world) remove(p *modelPod) {
	w.stop(p)
	delete(w.pods, p.seat)
}

// advance lets everything but the operator make one move for one seat.
func (w *world) advance(s render.Seat) {
	w.now = w.now.Add(time.Second)
	w.runControllers(s)
	if p := w.pods[s]; p != nil && p.node != nil {
		w.runKubelet(p)
	}
	if p := w.pods[s]; p != nil && p.running && p.Image != muteImage {
		w.runMember(p)
	}
}

func (w *world) runControllers(s render.Seat) {
	set, p := w.sets[s.Group], w.pods[s]
	if c := w.claims[s]; c != nil && c.Terminating && (p == nil || p.node == nil) {
		delete(w.claims, s)
	}
	switch {
	case set == nil:
		return
	case p != nil && s.Ordinal >= set.seen.pods:
		p.Terminating = true
	case p == nil && s.Ordinal < set.seen.pods:
		w.pods[s] = &modelPod{seat: s, recovery: set.seen.recovery, Pod: Pod{Recoveries: set.seen.recovery.Count, UID: w.newUID(), Revision: set.seen.revision, Image: set.seen.image, Since: w.now, Labels: Labels{InService: true}}}
	case p != nil && p.node == nil && !p.Terminating:
		w.schedule(p)
	}
	if p != nil && p.node == nil && p.Terminating {
		w.remove(p)
	}
	set.seen = set.spec
}

func (w *world) schedule(p *modelPod) {
	c := w.claims[p.seat]
	if c == nil {
		c = &modelClaim{Claim: Claim{Seat: p.seat, Volume: render.DataVolume, UID: w.newUID(), Requested: w.Spec.Storage.Size}}
		w.claims[p.seat] = c
	}
	for i := range w.nodes {
		n := w.nodes[(p.seat.Ordinal+i)%len(w.nodes)]
		if (c.node == nil || c.node == n) && !n.Cordoned && !n.Down {
			p.node, c.node, c.Capacity = n, n, c.Requested
			return
		}
	}
}

func (w *world) runKubelet(p *modelPod) {
	p.node.Down = p.node.off
	if p.Ready != p.synced {
		p.Ready, p.Since = p.synced, w.now
	}
	switch {
	case p.node.off:
	case p.Terminating:
		w.remove(p)
	case p.Image == missingImage || p.crashed:
		p.Failing, p.Trouble = true, "cannot run"
	case !p.running:
		w.enterLife(p)
		p.running, p.Failing, p.founders, p.links, p.trusts = true, false, w.founders, w.links, w.authority()
		for _, other := range w.pods {
			if other.running && other.links.Next() != p.links && other.links != p.links {
				w.fail("members at the stages %v and %v cannot work together", other.links, p.links)
			}
		}
	case !p.node.slow:
		p.trusts = w.authority()
	}
}

func (w *world) enterLife(p *modelPod) {
	c := w.claims[p.seat]
	switch {
	case c.life >= p.Recoveries:
		return
	case p.recovery.Pending && p.recovery.Survivor == p.seat:
		w.membership = w.config([]render.Seat{p.seat}).WithVersion(w.membership.Version() + 1)
		c.membership = w.membership
	case c.membership != nil && p.recovery.Pending:
		w.fail("%v set its files aside before the survivor had led", p.seat)
	default:
		c.membership = nil
	}
	c.life = p.Recoveries
}

func (w *world) runMember(p *modelPod) {
	able := func(p *modelPod) bool { return p != nil && p.running && p.Image != muteImage }
	switch {
	case w.leader != nil && p.Recoveries != w.leader.Recoveries:
	case w.leader == p && w.pending != nil:
		w.commit()
	case w.leader != nil:
		w.sync(p)
	case w.membership == nil && p.founders > 0:
		founders := render.Voters.Seats(p.founders)
		if !slices.ContainsFunc(founders, func(s render.Seat) bool { return !able(w.pods[s]) }) {
			w.membership = w.config(founders)
			for _, s := range founders {
				w.claims[s].membership = w.membership
			}
			w.elect(p)
		}
	case w.votes(p.seat) && w.claims[p.seat].membership != nil &&
		w.quorumOf(func(p *modelPod) bool { return able(p) && w.claims[p.seat].membership != nil }):
		w.elect(p)
	}
}

func (w *world) elect(leader *modelPod) {
	w.leader = leader
	w.epoch++
	for _, p := range w.pods {
		if p.running && p.Image != muteImage && w.votes(p.seat) && w.claims[p.seat].membership != nil {
			w.sync(p)
		}
	}
}

func (w *world) sync(p *modelPod) { p.synced, w.claims[p.seat].membership = true, w.membership }

func (w *world) commit() {
	before := w.membership
	w.membership, w.pending = w.pending, nil
	if !w.quorumOf(func(p *modelPod) bool { return p.synced }) {
		w.membership = before
		w.loseLeader()
	}
	for _, p := range w.pods {
		if p.synced {
			w.sync(p)
		}
	}
}

func (w *world) config(of []render.Seat) *quorum.Config {
	var b quorum.Builder
	for _, s := range of {
		b.Add(w.names.Server(s))
	}
	c, err := b.Config()
	if err != nil {
		panic(err)
	}
	return c
}

func (w *world) report(p *modelPod) *adminapi.Status {
	if !p.running {
		return nil
	}
	r := &adminapi.Status{ID: w.names.ID(p.seat), Instance: string(p.UID), Role: adminapi.Looking, State: adminapi.Empty, Zxid: -1}
	r.Certificate = &adminapi.Certificate{Authorities: []string{p.trusts}}
	if stored := w.claims[p.seat].membership; stored != nil {
		r.State, r.Zxid, r.Membership = adminapi.Electing, 1, stored.String()
	}
	if p.synced {
		r.State, r.Role, r.Epoch = adminapi.Serving, adminapi.Follower, w.epoch
	}
	if p == w.leader {
		r.Role, r.Reconfiguring = adminapi.Leader, w.pending != nil
		for _, s := range seats {
			if other := w.pods[s]; other != nil && other != p && other.synced {
				r.Learners = append(r.Learners, adminapi.Learner{ID: w.names.ID(s), Synced: true})
			}
		}
	}
	return r
}

func (w *world) observe() Observed {
	o := Observed{Ensemble: w.Ensemble, Authority: w.authority(), Now: w.now, Sets: map[render.Group]Set{}, Pods: map[render.Seat]Pod{}}
	o.ZKEnsemble, o.Recoveries = w.DeepCopy(), slices.Clone(w.recoveries)
	for g, set := range w.sets {
		o.Sets[g] = Set{Pods: set.spec.pods, Revision: set.spec.revision, Current: set.spec == set.seen}
	}
	for _, s := range seats {
		if p := w.pods[s]; p != nil {
			pod := p.Pod
			if pod.Report = w.report(p); p.node != nil {
				pod.Node = p.node.Node
			}
			o.Pods[s] = pod
		}
		if c := w.claims[s]; c != nil {
			o.Claims = append(o.Claims, c.Claim)
		}
	}
	return o
}

// reconcile does as the controller does, and dies after so many writes.
func (w *world) reconcile(o Observed, writes int) {
	p := Next(o)
	if p.Risky {
		o = w.observe()
		p = Next(o)
	}
	for _, write := range w.writes(o, p) {
		if writes--; writes < 0 {
			return
		}
		served := w.lasting() && len(w.membership.Voters()) > 1 && !o.Spec.Hibernated
		ok := write()
		if served && !w.lasting() {
			w.fail("the quorum was lost by %+v", p)
		}
		if !ok {
			return
		}
	}
}

func (w *world) writes(o Observed, p Plan) []func() bool {
	writes := []func() bool{
		func() bool {
			for _, change := range p.Labels {
				if pod := w.pods[change.Seat]; pod != nil && pod.UID == change.UID {
					pod.Labels = change.Labels
				}
			}
			return true
		},
		func() bool { w.Identity = p.Identity; return true },
		func() bool { copy(w.recoveries, p.Recoveries); return true },
		func() bool {
			w.founders, w.links, w.budget = p.Identity.Founders, p.Identity.Links, p.Shape.Voting
			return true
		},
	}
	for _, g := range render.Groups {
		writes = append(writes, func() bool { return w.applySet(g, o, p) })
	}
	for _, a := range append([]Action{p.Step.Action}, p.Chores...) {
		if replace, ok := a.(Replace); ok {
			writes = append(writes, func() bool { return w.deleteClaims(replace.Claims...) })
		}
		writes = append(writes, func() bool { return w.perform(a) })
	}
	return writes
}

func (w *world) applySet(g render.Group, o Observed, p Plan) bool {
	if w.sets[g] == nil {
		w.sets[g] = &modelSet{}
	} else if w.observe().Sets[g] != o.Sets[g] {
		return false // The resource version has moved.
	}
	pods := p.Shape.Pods[g]
	if g == render.Voters && !o.Spec.Hibernated && pods < w.sets[g].spec.pods {
		for _, c := range []*quorum.Config{w.membership, w.pending} {
			if c != nil && int(slices.Max(c.Voters())) > pods {
				w.fail("a voter lost its pod before its vote: %d pods for\n%v", pods, c)
			}
		}
	}
	if g == render.Voters && p.Identity.Founders > 0 && pods > 0 && pods != p.Identity.Founders {
		w.fail("%d pods while %d may found an ensemble", pods, p.Identity.Founders)
	}
	o.Identity = p.Identity
	w.sets[g].spec = template{pods, o.Revision(), o.Spec.Image, p.Identity.Recovery}
	return true
}

func (w *world) deleteClaims(claims ...Claim) bool {
	for _, c := range claims {
		have := w.claims[c.Seat]
		if have == nil || have.UID != c.UID {
			return false
		}
		if !w.quorumOf(func(p *modelPod) bool { return p.synced && p.seat != c.Seat }) {
			w.fail("the claim of %v was deleted without a quorum of the others", c.Seat)
		}
		have.Terminating = true
		w.log = append(w.log, "wipe "+w.names.Pod(c.Seat))
	}
	return true
}

// evict honours the disruption budget as the API server does.
func (w *world) evict(p *modelPod) bool {
	counted := func(s render.Seat) bool {
		p := w.pods[s]
		return p != nil && p.Ready && !p.Terminating && p.Labels.InService
	}
	if slices.Contains(w.budget, p.seat) && counted(p.seat) && slices.ContainsFunc(w.budget, func(s render.Seat) bool { return !counted(s) }) {
		return false
	}
	p.Terminating = true
	return true
}

func (w *world) perform(action Action) bool {
	switch a := action.(type) {
	case Evict:
		p := w.pods[a.Seat]
		if p == w.leader && !p.Terminating && len(w.membership.Voters()) > 1 {
			w.fail("the leader was evicted without a hand-off")
		}
		if p.synced && w.leader.trusts != w.authority() {
			w.fail("a member was evicted, and the leader would refuse its successor")
		}
		w.log = append(w.log, "evict "+w.names.Pod(a.Seat))
		return w.evict(p)
	case Replace:
		if !a.Force {
			return w.perform(a.Evict)
		}
		if w.pods[a.Seat].running {
			w.fail("a running pod was removed by force")
		}
		w.log = append(w.log, "force "+w.names.Pod(a.Seat))
		w.remove(w.pods[a.Seat])
	case Remove:
		w.pods[a.Seat].Terminating = true
	case Handoff:
		if to := w.pods[a.To]; !to.synced || !w.votes(a.To) || w.pods[a.Leader] != w.leader {
			w.fail("impossible hand-off %+v", a)
		}
		w.log = append(w.log, "handoff "+w.names.Pod(a.To))
		w.elect(w.pods[a.To])
	case Reconfigure:
		w.propose(a.Change)
	case DeleteClaim:
		if w.votes(a.Claim.Seat) || w.pods[a.Claim.Seat] != nil {
			w.fail("the claim of %v was deleted while in use", a.Claim.Seat)
		}
		return w.deleteClaims(a.Claim)
	case RefreshCertificates:
		if p := w.pods[a.Seat]; p != nil {
			p.Certificates = a.Version
		}
	case GrowClaim:
		if c := w.claims[a.Claim.Seat]; c != nil {
			c.Requested, c.Capacity = a.Size, a.Size
		}
	}
	return true
}

func (w *world) propose(change adminapi.MembershipChange) {
	next, err := quorum.Parse(strings.Join(change.Servers, "\n"))
	if err != nil || change.From != w.membership.Version() || w.pending != nil || !next.IsVoter(w.names.ID(w.leader.seat)) {
		w.fail("impossible change %+v: %v", change, err)
	}
	for _, id := range next.Voters() {
		s := voter(int(id) - 1)
		if p := w.pods[s]; !w.votes(s) && (p == nil || !p.synced || !slices.Contains(w.budget, s) || s.Ordinal >= w.sets[s.Group].seen.pods) {
			w.fail("%v was given a vote before it was synced, guarded and sure to stay", s)
		}
	}
	w.pending = next.WithVersion(change.From + 1)
	w.log = append(w.log, fmt.Sprintf("reconfig %d+%d", len(next.Voters()), len(next.Members())-len(next.Voters())))
}

// run lets the cluster and a healthy operator take turns until nothing more comes of it.
func (w *world) run() {
	for quiet := 0; quiet < 12; quiet++ {
		before, pods := len(w.log), maps.Clone(w.pods)
		for _, s := range seats {
			w.advance(s)
			w.reconcile(w.observe(), 100)
		}
		if len(w.log) > 200 {
			w.fail("the operator never rests: %v", w.log[len(w.log)-20:])
		}
		if len(w.log) > before || !maps.Equal(pods, w.pods) {
			quiet = 0
		}
	}
}
