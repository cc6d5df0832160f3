//go:build compat

package compat

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

func editConfig(t *testing.T, m *cluster.Member, edit func(string) string) {
	t.Helper()
	text, err := os.ReadFile(m.ConfigFile())
	check(t, err)
	check(t, os.WriteFile(m.ConfigFile(), []byte(edit(string(text))), 0o644))
}

// refusal starts m, and returns what it printed before it exited with status 1.
func refusal(t *testing.T, m *cluster.Member) string {
	t.Helper()
	check(t, m.StartAs(ours))
	eventually(t, func() error {
		if m.Running() {
			return fmt.Errorf("%v has not refused to start", m)
		}
		return nil
	})
	wantText(t, m.Crashed().Error(), "exit status 1")
	m.Kill()
	return m.Log()
}

func awaitLog(t *testing.T, m *cluster.Member, text string) {
	t.Helper()
	eventually(t, func() error {
		if !strings.Contains(m.Log(), text) {
			return fmt.Errorf("%v has not logged %q", m, text)
		}
		return nil
	})
}

func TestConfigSavedOnWindowsStartsAnEnsemble(t *testing.T) {
	onlyOurs(t)
	t.Parallel()
	c := cluster.NewT(t, cluster.Options{Kinds: cluster.Of(3, ours)})
	for _, m := range c.Members {
		editConfig(t, m, func(text string) string {
			return "\ufeff" + strings.ReplaceAll(text+"maxClientCnxn=5\n", "\n", " \r\n")
		})
		check(t, os.WriteFile(filepath.Join(m.DataDir(), "myid"), fmt.Appendf(nil, "\ufeff%d \r\n", m.Server.ID), 0o644))
	}
	check(t, c.Start())
	wantText(t, c.Leader(t).Log(), "did you mean maxClientCnxns?")
}

func TestABadValueIsRefusedWithItsPlace(t *testing.T) {
	onlyOurs(t)
	t.Parallel()
	m := cluster.NewT(t, cluster.Options{Kinds: cluster.Of(3, ours)}).Members[0]
	editConfig(t, m, func(text string) string { return "\nsyncLimit=5)\n" + strings.Replace(text, "syncLimit=5\n", "", 1) })
	wantText(t, refusal(t, m), m.ConfigFile()+":2: syncLimit=5)")
}

func TestAnEnsembleWithNoClientPortStartsAndWarns(t *testing.T) {
	onlyOurs(t)
	t.Parallel()
	c := cluster.NewT(t, cluster.Options{Kinds: cluster.Of(3, ours), View: func(_ quorum.ServerID, server quorum.Member) quorum.Member {
		server.ClientPort = 0
		return server
	}})
	for _, m := range c.Members {
		editConfig(t, m, func(text string) string { return strings.ReplaceAll(text, "clientPort", "#clientPort") })
	}
	check(t, c.Start())
	for _, m := range c.Members {
		awaitLog(t, m, "add clientPort=2181")
	}
	eventually(t, func() error {
		if !strings.Contains(c.Members[0].Log()+c.Members[1].Log(), "Synchronised") {
			return errors.New("nobody follows")
		}
		return nil
	})
}

// A dial to 0.0.0.0 would reach this machine by accident, so each member has a loopback address of its own.
// This is the one test whose members listen on more than loopback.
func TestMembersThatListThemselvesAsTheWildcard(t *testing.T) {
	t.Parallel()
	c := cluster.StartT(t, cluster.Options{
		Kinds: []cluster.Kind{ours, apache, ours}, Settings: usual(nil),
		View: func(from quorum.ServerID, server quorum.Member) quorum.Member {
			if server.Host = fmt.Sprint("127.0.0.", 10+server.ID); server.ID == from {
				server.Host = "0.0.0.0"
			}
			return server
		},
	})
	for _, m := range c.Members {
		replace(t, c, m, m.Kind())
		write(t, m, 1)
	}
	converged(t, c)
}

// The file is as a person might write it, with each kind of separator that Java's properties allow.
func TestOneHandWrittenFileMeansTheSameToBothKinds(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback address")
	}
	listener.Close()
	c := cluster.NewT(t, cluster.Options{Kinds: []cluster.Kind{apache, ours, ours}})
	text := []byte(`! An old comment
tickTime 1500
  initLimit : 20
syncLimit=2
syncLimit=7
maxClient\u0043nxns	=	9
4lw.commands.whitelist=conf, \
    mntr
admin.enableServer=false
group.1=1:2:3
weight.3=0
`)
	for _, m := range c.Members {
		text = fmt.Appendf(text, "server.%d=[::1]:%d:%d;%s\n", m.Server.ID, m.Server.QuorumPort, m.Server.ElectionPort, m.Addr())
	}
	for _, m := range c.Members {
		editConfig(t, m, func(string) string { return string(text) + "dataDir=" + m.DataDir() })
	}
	check(t, c.Start())
	if leader := c.Leader(t); leader == c.Members[2] {
		t.Errorf("%v leads, with weight 0", leader)
	}
	for _, m := range c.Members {
		write(t, m, 1)
		wantText(t, word(t, m, "conf"), "\ntickTime=1500\n", "\ninitLimit=20\n", "\nsyncLimit=7\n", "\nmaxClientCnxns=9\n",
			"\nmaxSessionTimeout=30000\n", "\ngroup.1=1:2:3\n", "\nweight.3=0\n")
		wantText(t, word(t, m, "mntr"), "zk_server_state")
	}
}

func TestMembersThatAllHaveOneIDNeverFormAQuorum(t *testing.T) {
	onlyOurs(t)
	t.Parallel()
	// On one machine they cannot all bind server.1's ports, so each has its own ports in that line.
	c := cluster.NewT(t, cluster.Options{Kinds: cluster.Of(3, ours), View: func(from quorum.ServerID, server quorum.Member) quorum.Member {
		switch server.ID {
		case from:
			server.ID = 1
		case 1:
			server.ID = from
		}
		return server
	}})
	for _, m := range c.Members {
		check(t, os.WriteFile(filepath.Join(m.DataDir(), "myid"), []byte("1"), 0o644))
	}
	check(t, c.Start())
	first := c.Members[0]
	awaitLog(t, first, "the same myid")
	// What the other calls itself is server.1's address too, so only its socket's address can tell where it is.
	wantText(t, first.Log(), "itsAddress="+cluster.Loopback+":", "thisAddress="+first.Server.ElectionAddr())
	for _, m := range c.Members {
		if status, err := m.Status(); err == nil {
			t.Errorf("%v serves as %s", m, status.Mode)
		}
	}
}

func TestSwappedDirectoriesAreRefusedAndLeftAlone(t *testing.T) {
	onlyOurs(t)
	t.Parallel()
	c := cluster.StartT(t, cluster.Options{Kinds: []cluster.Kind{apache}, SeparateLogDir: true, Settings: usual(nil)})
	m := c.Members[0]
	write(t, m, 10)
	tree := dump(t, m)
	check(t, m.Stop())

	swap := strings.NewReplacer("dataDir=", "dataLogDir=", "dataLogDir=", "dataDir=").Replace
	editConfig(t, m, swap)
	wantText(t, refusal(t, m), "swapped", "dataLogDir")

	editConfig(t, m, swap)
	check(t, m.Start())
	c.Leader(t)
	wantTree(t, c, tree)
}
