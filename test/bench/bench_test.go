package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

func brief() *options {
	return &options{duration: 50 * time.Millisecond, trials: 1, depth: 10, scale: 0.01}
}

func TestRowsAreChosenByNameSuiteOrPattern(t *testing.T) {
	chosen, err := choose(suites(brief()), "failover, memory,serial-*")
	if err != nil {
		t.Fatal(err)
	}
	got := mapped(chosen, func(s scenario) string { return s.rows[0].Name })
	if want := []string{"serial-writes", "serial-reads", "create", "sigterm", "sigkill", "sigstop"}; !slices.Equal(got, want) {
		t.Errorf("chose %v, want %v", got, want)
	}
	if _, err := choose(suites(brief()), "reads,raeds"); err == nil || !strings.Contains(err.Error(), "raeds") {
		t.Errorf("a misspelt row gave %v", err)
	}
}

func TestAUsersEnsembleIsLeftAsItWasFound(t *testing.T) {
	ensemble := cluster.StartT(t, cluster.Options{Kinds: cluster.Of(3, cluster.ZKPeer)})
	theirs := &site{members: ensemble.Members}
	if _, err := theirs.ask(zkraw.Create("/app", nil, zkraw.Persistent), zkraw.Create("/app/lock", nil, zkraw.Persistent)); err != nil {
		t.Fatal(err)
	}

	o := brief()
	o.connect = strings.Join(ensemble.Addrs(), ",") + "/app"
	scenarios, err := choose(suites(o), "mixed,follower-write,watchers,sessions,deep-small,acl-*-small")
	if err != nil {
		t.Fatal(err)
	}
	lines, err := measureAll(t.Context(), o, []server{{name: "yours"}}, scenarios)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range lines {
		if line.Subject == nil || line.Subject.Value <= 0 {
			t.Errorf("%s has the figure %v", line.Name, line.Subject)
		}
	}

	replies, err := theirs.ask(zkraw.Get(zkraw.OpGetChildren, "/app", false))
	if err != nil {
		t.Fatal(err)
	}
	if left := replies[0].Names; !slices.Equal(left, []string{"lock"}) {
		t.Errorf("/app holds %v", left)
	}
}
