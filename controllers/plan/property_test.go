package plan

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
)

var seeds = flag.Uint64("seeds", 30, "how many histories the property test tries")

// The world fails the test as soon as the operator costs the quorum, or a voter its pod, or the only copy of the data.
func TestNoStepCostsTheQuorumAndEveryHistoryConverges(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			c := &chaos{Rand: rand.New(rand.NewPCG(seed, 0))}
			c.world = newWorld(pick(c, sizes...), t.Fatalf)
			c.Identity.Links = pick(c, render.LinksOpen, render.LinksSecure)
			for range 1500 {
				c.move()
			}
			c.heal()
			c.run()

			if step := Next(c.observe()).Step; !step.Done() {
				t.Fatalf("ended with %+v\n%+v\n%v", step, c.status().Members, c.membership)
			}
			want := append(render.Voters.Seats(int(c.Spec.Replicas)), render.Observers.Seats(int(c.Spec.Observers))...)
			if !c.membership.SameMembers(c.config(want)) || len(c.pods) != len(want) {
				t.Fatalf("ended with %d pods and\n%v\nwant %v", len(c.pods), c.membership, want)
			}
			for _, p := range c.pods {
				if p.Image != c.Spec.Image || !p.synced || !p.Labels.InService || p.links != render.LinksSecure {
					t.Errorf("ended with %+v", p)
				}
			}
		})
	}
}

var sizes = []int32{1, 3, 5, 7}

type chaos struct {
	*world
	*rand.Rand
	// past holds recent observations, which caches may still show.
	past []Observed
}

func pick[T any](c *chaos, from ...T) T { return from[c.IntN(len(from))] }

func (c *chaos) move() {
	switch n := c.IntN(100); {
	case n < 2:
		c.changeSpec()
	case n < 5:
		c.disturb()
	case n < 70:
		c.advance(pick(c, seats...))
	default:
		c.reconcile(c.stale(), pick(c, 100, 100, c.IntN(8)))
	}
	c.past = append(c.past[max(0, len(c.past)-30):], c.observe())
}

// stale takes each kind of object, and each member's report, from a different moment. Only the Secret is never cached.
func (c *chaos) stale() Observed {
	o := c.observe()
	then := func() Observed { return pick(c, o, pick(c, append(c.past, o)...)) }
	seen := Observed{Ensemble: then().Ensemble, Now: o.Now, Sets: then().Sets, Claims: then().Claims, Recoveries: then().Recoveries, Pods: map[render.Seat]Pod{}}
	seen.Identity, seen.Authority = o.Identity, o.Authority
	pods := then().Pods
	for _, s := range seats {
		if pod, exists := pods[s]; exists {
			pod.Report = then().Pods[s].Report
			seen.Pods[s] = pod
		}
	}
	return seen
}

func (c *chaos) changeSpec() {
	switch c.IntN(8) {
	case 0, 1, 2:
		c.Spec.Replicas = pick(c, sizes...)
	case 3:
		c.Spec.Observers = c.Int32N(3)
	case 4, 5:
		c.Spec.Image = pick(c, "zkpeer:1.0.0", "zkpeer:1.1.0", "zkpeer:1.2.0", "zkpeer:1.3.0", missingImage, muteImage)
	case 6:
		c.Spec.Hibernated = !c.Spec.Hibernated && c.IntN(3) == 0
	case 7:
		c.Spec.Storage.WhenScaled = pick(c, v1alpha1.Retain, v1alpha1.Delete)
	}
}

func (c *chaos) disturb() {
	node, p := pick(c, c.nodes...), c.pods[pick(c, seats...)]
	switch kind := c.IntN(11); {
	case kind == 0:
		c.powerOff(node)
	case kind == 1:
		node.Cordoned = true
	case kind <= 3:
		c.mend()
	case kind == 9:
		c.rekey()
	case kind == 10:
		node.slow = true
	case p == nil:
	case kind == 4:
		c.stop(p)
		p.crashed = c.IntN(2) == 0
	case kind == 5:
		c.evict(p)
	case kind == 6:
		p.Terminating = true
	case kind == 7 && c.canSpareAVolume():
		p.Replace = true
	case kind == 8 && c.canSpareAVolume() && p.synced:
		c.claims[p.seat].Terminating = true
	}
}

// canSpareAVolume keeps people from deleting a majority of the volumes, which no operator could mend.
func (c *chaos) canSpareAVolume() bool {
	return c.membership != nil && c.pending == nil && len(c.membership.Voters()) > 1 && !slices.ContainsFunc(seats, func(s render.Seat) bool {
		claim, pod := c.claims[s], c.pods[s]
		return c.votes(s) && (claim == nil || claim.Terminating || claim.membership == nil || pod != nil && pod.Replace)
	})
}

func (c *chaos) mend() {
	for _, n := range c.nodes {
		n.off, n.slow, n.Down, n.Cordoned = false, false, false, false
	}
	for _, p := range c.pods {
		p.crashed = false
	}
}

func (c *chaos) heal() {
	c.mend()
	c.log = nil
	c.Spec.Hibernated, c.Spec.Image = false, pick(c, "zkpeer:1.0.0", "zkpeer:2.0.0")
}
