//go:build compat

package compat

import (
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

// A reign is a time during which one candidate believed that it led. Its end is zero while it lasts.
type reign struct{ from, to time.Time }

type candidate struct {
	*program
	killed time.Time
}

func (c *candidate) reigns() (reigns []reign) {
	for line := range strings.Lines(c.output()) {
		stamp, state, _ := strings.Cut(strings.TrimSpace(line), " ")
		at, _ := time.Parse(time.RFC3339, stamp) // Other lines have no stamp.
		switch state {
		case "leading":
			reigns = append(reigns, reign{at, c.killed})
		case "stepped down":
			reigns[len(reigns)-1].to = at
		}
	}
	return reigns
}

func TestElectionExampleNeverHasTwoLeaders(t *testing.T) {
	t.Parallel()
	example, err := cluster.Build("examples/election")
	check(t, err)
	c := startOurs(t, nil)
	var candidates []*candidate
	enter := func() {
		p := launch(t, exec.Command(example, "-servers", connectString(c), "-timeout", "4s"))
		p.await(t, "ing", 1) // Leading or waiting.
		candidates = append(candidates, &candidate{program: p})
	}
	elected := func() (leader *candidate) {
		eventually(t, func() error {
			for _, leader = range candidates {
				if r := leader.reigns(); len(r) > 0 && r[len(r)-1].to.IsZero() {
					return nil
				}
			}
			return errors.New("no candidate leads")
		})
		return leader
	}
	for range 5 {
		enter()
	}

	const rounds = 6
	for round := range rounds {
		member := c.Leader(t)
		if round%3 == 2 {
			member = c.Others(member)[0]
		}
		member.Kill()
		if leader := elected(); round%2 == 0 {
			leader.Kill()
			leader.killed = time.Now()
		} else {
			check(t, leader.Stop())
		}
		elected()
		check(t, member.Start())
		enter()
	}

	var reigns []reign
	for _, cand := range candidates {
		cand.Kill()
		if cand.killed.IsZero() {
			cand.killed = time.Now()
		}
		reigns = append(reigns, cand.reigns()...)
	}
	slices.SortFunc(reigns, func(a, b reign) int { return a.from.Compare(b.from) })
	if len(reigns) <= rounds {
		t.Fatalf("only %d reigns in %d rounds", len(reigns), rounds)
	}
	for i := 1; i < len(reigns); i++ {
		if reigns[i].from.Before(reigns[i-1].to) {
			t.Errorf("two leaders at once: %v and %v", reigns[i-1], reigns[i])
		}
	}
}
