package plan

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const oldServers = "server.21=a:2888:3888\nserver.22=b:2888:3888\nserver.23=c:2888:3888\n"

// mixed is a model of three healthy pods and three old members, which take up a new role only some time after a reconfig.
type mixed struct {
	*testing.T
	Observed
	membership *quorum.Config
	leader     quorum.ServerID
	observing  map[quorum.ServerID]bool
	// tasks hold the arguments of reconfigs that may yet be sent, however late.
	tasks [][]string
}

func (m *mixed) observe() Observed {
	for seat, pod := range m.Pods {
		r := *pod.Report
		r.Membership, r.Leader, r.Role, r.Learners = m.membership.String(), new(m.leader), adminapi.Follower, nil
		if r.ID == m.leader {
			r.Role = adminapi.Leader
			for _, id := range []quorum.ServerID{1, 2, 3, 21, 22, 23} {
				r.Learners = append(r.Learners, adminapi.Learner{ID: id, Synced: true, Observer: m.observing[id]})
			}
		}
		pod.Report, pod.Revision = &r, m.Revision()
		m.Pods[seat] = pod
	}
	m.Sets[render.Voters] = Set{Pods: 3, Revision: m.Revision(), Current: true}
	return m.Observed
}

func (m *mixed) reconfigure(from string, servers []string) {
	next, err := quorum.Parse(strings.Join(servers, "\n"))
	if from != m.membership.Version().String() {
		return
	} else if err != nil || !next.IsQuorum(func(id quorum.ServerID) bool { return !m.observing[id] }) {
		m.Fatalf("%v can never commit (%v)", servers, err)
	}
	if m.membership = next.WithVersion(m.membership.Version() + 1); !next.IsVoter(m.leader) {
		m.leader = next.Voters()[0]
	}
}

func (m *mixed) turn(random *rand.Rand) {
	m.Now = m.Now.Add(5 * time.Second)
	switch old := quorum.ServerID(21 + random.IntN(3)); random.IntN(3) {
	case 0:
		server, listed := m.membership.Member(old)
		m.observing[old] = listed && server.Role == quorum.Observer
	case 1:
		if len(m.tasks) > 0 {
			args := m.tasks[random.IntN(len(m.tasks))]
			m.reconfigure(args[0], args[1:])
		}
	default:
		p := Next(m.observe())
		if m.Identity = p.Identity; random.IntN(3) == 0 {
			return // The operator dies.
		}
		if a, is := p.Step.Action.(Reconfigure); is {
			m.reconfigure(a.Change.From.String(), a.Change.Servers)
		}
		for _, task := range p.Tasks {
			pod, _ := m.TaskPod(task)
			m.tasks = append(m.tasks, pod.Spec.Containers[0].Args[3:])
		}
	}
}

func beginMove(t *testing.T, w *world) (*mixed, *v1alpha1.Migrate) {
	old, _ := quorum.Parse(oldServers)
	m := &mixed{T: t, Observed: w.observe(), membership: old.WithVersion(1), leader: 21, observing: map[quorum.ServerID]bool{}}
	move := &v1alpha1.Migrate{From: "a:2181", Step: v1alpha1.StepMove}
	m.Spec.Bootstrap = &v1alpha1.Bootstrap{Migrate: move}
	m.Identity.Links, m.Identity.Origin = render.LinksOpen, render.Origin{Stage: render.Migrating, Membership: oldServers}
	return m, move
}

func TestTheVotesMoveOnlyOnceJavaCanResolveEveryPod(t *testing.T) {
	m, _ := beginMove(t, serving(t, 3))
	m.Now = m.Now.Add(time.Hour)
	for age, reconfigs := range map[time.Duration]int{44 * time.Second: 0, 45 * time.Second: 1} {
		youngest := m.Pods[voter(2)]
		youngest.Since = m.Now.Add(-age)
		m.Pods[voter(2)] = youngest
		if p := Next(m.observe()); len(p.Tasks) != reconfigs {
			t.Errorf("with a pod ready for %v: %d reconfigs, and %+v", age, len(p.Tasks), p.Step)
		}
	}
}

func TestALiveMoveEndsWhereItWasLastToldTo(t *testing.T) {
	w := serving(t, 3)
	for seed := range *seeds {
		random := rand.New(rand.NewPCG(seed, 2))
		m, move := beginMove(t, w)
		for range 8 {
			move.Step = []v1alpha1.MigrationStep{v1alpha1.StepCheck, v1alpha1.StepMove, v1alpha1.StepRollBack}[random.IntN(3)]
			for range random.IntN(30) {
				if m.turn(random); m.Identity.Links != render.LinksOpen {
					t.Fatalf("seed %d: the old members were shut out before Finish", seed)
				}
			}
		}
		want := "[21 22 23] of 3, Open"
		if move.Step = v1alpha1.StepRollBack; seed%2 == 0 {
			move.Step, want = v1alpha1.StepFinish, "[1 2 3] of 3, Secure"
		}
		for range 150 {
			m.turn(random)
		}
		if got := fmt.Sprintf("%v of %d, %v", m.membership.Voters(), len(m.membership.Members()), m.Identity.Links); got != want {
			t.Errorf("seed %d ended with %s, want %s", seed, got, want)
		}
	}
}
