// Package cluster runs ensembles of real processes on loopback: zkpeer, Apache ZooKeeper, or a mix.
//
// Tests call [StartT]. Other programs call [New], [Cluster.Start] and [Cluster.Close], from inside the repository.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// Settings are zoo.cfg keys and their values. Those that Apache takes only as JVM properties reach it that way.
type Settings map[string]string

// Options describe an ensemble.
type Options struct {
	// Dir holds a directory for each member. The caller creates and removes it.
	Dir string
	// Kinds says what members 1, 2, … start as. One member is a standalone server unless Settings say otherwise.
	Kinds []Kind
	// Observers is how many of the members, counted from the last, are observers.
	Observers int
	// Settings are added to, and override, the keys that every member gets.
	Settings Settings
	// SeparateLogDir gives each member a dataLogDir.
	SeparateLogDir bool
	// Env is added to each process's environment. See hack/apache-zk for JVMFLAGS and ZK_LOG_LEVEL.
	Env []string
	// Wrapper, if set, is a command that each member's is appended to. It must leave the server in its own place, as strace -D does.
	Wrapper []string
	// View, if set, can change the line for server in from's zoo.cfg, for instance to put a proxy between them.
	View func(from quorum.ServerID, server quorum.Member) quorum.Member
}

// Of returns n members of one kind, for [Options.Kinds].
func Of(n int, kind Kind) []Kind { return slices.Repeat([]Kind{kind}, n) }

// A Cluster is an ensemble's members, running or not.
type Cluster struct {
	Members []*Member // Member i+1 is at index i.

	opts  Options
	ports *Ports
}

// New picks ports and writes each member's files. It starts nothing.
func New(opts Options) (*Cluster, error) {
	ports, err := ReservePorts()
	if err != nil {
		return nil, err
	}
	c := &Cluster{opts: opts, ports: ports}
	for i, kind := range opts.Kinds {
		role := quorum.Participant
		if i >= len(opts.Kinds)-opts.Observers {
			role = quorum.Observer
		}
		c.newMember(kind, role)
	}
	for _, m := range c.Members {
		if err := c.writeFiles(m); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

// Add prepares one more member, whose zoo.cfg lists everybody. The others hear of it only through a reconfig.
func (c *Cluster) Add(kind Kind, role quorum.Role) (*Member, error) {
	m := c.newMember(kind, role)
	return m, c.writeFiles(m)
}

func (c *Cluster) newMember(kind Kind, role quorum.Role) *Member {
	id := len(c.Members) + 1
	m := &Member{
		Server: quorum.Member{
			ID: quorum.ServerID(id), Role: role,
			Host: Loopback, QuorumPort: c.ports.Next(), ElectionPort: c.ports.Next(),
			ClientHost: Loopback, ClientPort: c.ports.Next(),
		},
		AdminPort: c.ports.Next(),
		Dir:       filepath.Join(c.opts.Dir, strconv.Itoa(id)),
		kind:      kind,
		opts:      &c.opts,
	}
	c.Members = append(c.Members, m)
	return m
}

func (c *Cluster) writeFiles(m *Member) error {
	settings := Settings{
		"tickTime":               "2000",
		"initLimit":              "10",
		"syncLimit":              "5",
		"dataDir":                m.DataDir(),
		"clientPort":             strconv.Itoa(m.Server.ClientPort),
		"clientPortAddress":      Loopback,
		"maxClientCnxns":         "0",
		"4lw.commands.whitelist": "*",
		"admin.serverAddress":    Loopback,
		"admin.serverPort":       strconv.Itoa(m.AdminPort),
	}
	if c.opts.SeparateLogDir {
		settings["dataLogDir"] = m.DataLogDir()
	}
	maps.Copy(settings, c.opts.Settings)
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		text.WriteString(zoocfg.Line(key, settings[key]))
	}
	for _, other := range c.Members {
		server := other.Server
		if c.opts.View != nil {
			server = c.opts.View(m.Server.ID, server)
		}
		fmt.Fprintln(&text, server)
	}
	if err := m.Wipe(); err != nil {
		return err
	}
	return os.WriteFile(m.ConfigFile(), []byte(text.String()), 0o644)
}

// Start starts every member that is not running. It does not wait for them to serve.
func (c *Cluster) Start() error {
	for _, m := range c.Members {
		if !m.Running() {
			if err := m.Start(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close kills every member and gives up the ports.
func (c *Cluster) Close() error {
	for _, m := range c.Members {
		m.Kill()
	}
	return c.ports.Close()
}

// Addrs returns every member's client address.
func (c *Cluster) Addrs() []string {
	var addrs []string
	for _, m := range c.Members {
		addrs = append(addrs, m.Addr())
	}
	return addrs
}

// Others returns the members other than m.
func (c *Cluster) Others(m *Member) []*Member {
	return slices.DeleteFunc(slices.Clone(c.Members), func(o *Member) bool { return o == m })
}

// AwaitLeader waits until every member that is running and not paused serves, and exactly one of them leads
// or is standalone. It gives up at once if a member has exited without being told to.
func (c *Cluster) AwaitLeader(ctx context.Context) (*Member, error) {
	for {
		var leaders []*Member
		var waiting error
		for _, m := range c.Members {
			if err := m.Crashed(); err != nil {
				return nil, err
			}
			if !m.Running() || m.Paused() {
				continue
			}
			if status, err := m.Status(); err != nil {
				waiting = fmt.Errorf("%v: %w", m, err)
			} else if status.Mode == Leader || status.Mode == Standalone {
				leaders = append(leaders, m)
			}
		}
		if waiting == nil && len(leaders) == 1 {
			return leaders[0], nil
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(fmt.Errorf("wait for one leader, have %v: %w", leaders, ctx.Err()), waiting)
		case <-time.After(25 * time.Millisecond):
		}
	}
}
