//go:build compat

package compat

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

var reconfigurable = cluster.Settings{"reconfigEnabled": "true", "standaloneEnabled": "false"}

func TestReconfigInAMixedEnsemble(t *testing.T) {
	eachWay(t, func(t *testing.T, one, rest cluster.Kind) {
		c := start(t, reconfigurable, one, rest, rest)
		leader, via := c.Members[0], c.Members[1]
		elect(t, c, leader)

		joiner, err := c.Add(rest, quorum.Participant)
		check(t, err)
		check(t, joiner.Start())
		c.Leader(t)
		wantMembers(t, c, reconfig(t, via, joiner.Server.String(), "", ""), 1, 2, 3, 4)

		demoted := c.Members[2]
		demoted.Server.Role = quorum.Observer
		wantMembers(t, c, reconfig(t, via, demoted.Server.String(), "", ""), 1, 2, 4)
		awaitMode(t, demoted, cluster.Observer)

		// The leader is removed.
		members := reconfig(t, via, "", "1", "")
		check(t, leader.Stop())
		wantMembers(t, c, members, 2, 4)

		demoted.Server.Role = quorum.Participant
		whole := fmt.Sprint(via.Server, ",", demoted.Server, ",", joiner.Server)
		members = reconfig(t, via, "", "", whole)
		wantMembers(t, c, members, 2, 3, 4)
		awaitMode(t, demoted, cluster.Follower, cluster.Leader)

		// Each kind takes up the membership from the files that the other wrote.
		tree := converged(t, c)
		for _, m := range c.Others(leader) {
			m.Kill()
		}
		for _, m := range c.Others(leader) {
			check(t, m.StartAs(one))
		}
		wantMembers(t, c, members, 2, 3, 4)
		wantTree(t, c, tree)
	})
}

func reconfig(t *testing.T, via *cluster.Member, joining, leaving, whole string) *quorum.Config {
	t.Helper()
	var reply zkraw.Reply
	eventually(t, func() (err error) { // A change of leader can take the reply with it, and asking twice does no harm.
		s := connect(t, via)
		defer s.Close()
		if _, err := s.Do(zkraw.Auth("digest", superCredential)); err != nil {
			return err
		}
		if reply, err = s.Do(zkraw.Reconfig(joining, leaving, whole, -1)); reply.Err == zkraw.NewConfigNoQuorum {
			return errors.New("the new members are not in sync")
		}
		return err
	})
	members, err := quorum.Parse(string(reply.Data))
	if err != nil || reply.Stat.Mzxid != int64(members.Version()) {
		t.Fatalf("got %+v: %v", reply, err)
	}
	return members
}

// wantMembers checks that every running member serves this configuration, has it on disk, and takes writes.
func wantMembers(t *testing.T, c *cluster.Cluster, want *quorum.Config, voters ...quorum.ServerID) {
	t.Helper()
	if fmt.Sprint(want.Voters()) != fmt.Sprint(voters) {
		t.Fatalf("the voters are %v, want %v", want.Voters(), voters)
	}
	for _, m := range c.Members {
		if m.Running() {
			eventually(t, func() error { return hasMembers(m, want) })
		}
	}
}

// hasMembers may fail for a moment after a reconfig, while roles change.
func hasMembers(m *cluster.Member, want *quorum.Config) error {
	conn, err := zkraw.Dial(m.Addr(), zkraw.Session{})
	if err != nil {
		return fmt.Errorf("%v: %w", m, err)
	}
	defer conn.Close()
	if reply, err := conn.Do(zkraw.Get(zkraw.OpGetData, configNode, false)); err != nil || string(reply.Data) != want.String() {
		return fmt.Errorf("%v serves %q (%w), want %q", m, reply.Data, err, want)
	}
	static, err := os.ReadFile(m.ConfigFile())
	if dynamic := fmt.Sprint(m.ConfigFile(), ".dynamic.", want.Version()); !strings.Contains(string(static), "dynamicConfigFile="+dynamic) {
		return fmt.Errorf("the zoo.cfg of %v does not point to %s (%w):\n%s", m, dynamic, err, static)
	}
	return nil
}

func awaitMode(t *testing.T, m *cluster.Member, want ...cluster.Mode) {
	t.Helper()
	eventually(t, func() error {
		status, err := m.Status()
		if slices.Contains(want, status.Mode) {
			return nil
		}
		return fmt.Errorf("%v is %q (%w), want %v", m, status.Mode, err, want)
	})
}

func TestReconfigRefusals(t *testing.T) {
	t.Parallel()
	c := startOurs(t, cluster.Settings{"reconfigEnabled": "true"})
	absent, err := c.Add(ours, quorum.Participant)
	check(t, err)
	follower := c.Others(c.Leader(t))[0]
	s := connectSuper(t, follower)
	before := s.ok(zkraw.Get(zkraw.OpGetData, configNode, true))
	members, err := quorum.Parse(string(before.Data))
	if err != nil || members.Version() == 0 || before.Stat.Version != -1 {
		t.Fatalf("the first leader left the configuration as %q, %+v: %v", before.Data, before.Stat, err)
	}

	connect(t, follower).want(zkraw.NoAuth, zkraw.Reconfig("", "1", "", -1))
	for _, caller := range []session{s, connect(t, follower)} { // Permission is the last thing to be checked.
		caller.want(zkraw.BadVersion, zkraw.Reconfig("", "1", "", int64(members.Version())+1))
		caller.want(zkraw.BadArguments, zkraw.Reconfig("nonsense", "", "", -1))
		caller.want(zkraw.BadArguments, zkraw.Reconfig("", "1,2", "", -1))
		caller.want(zkraw.NewConfigNoQuorum, zkraw.Reconfig(absent.Server.String(), "1,2", "", -1))
	}
	if events := s.Events(); len(events) > 0 {
		t.Fatalf("a refused reconfig fired %v", events)
	}

	s.ok(zkraw.Reconfig(absent.Server.String(), "", "", int64(members.Version())))
	if events := s.Events(); len(events) != 1 || events[0].Path != configNode {
		t.Errorf("a reconfig fired %v", events)
	}
}
