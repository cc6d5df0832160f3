package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// A site is where a measurement works: an ensemble, and a node in it that nobody else uses.
type site struct {
	members []*cluster.Member // Those of a user's ensemble have an address and no process.
	root    string
	tls     *tls.Config // For the load, if the members have TLS.
}

func (r *rig) newSite() (*site, error) {
	s, parent := new(site), "/"
	if r.connect == "" {
		s.members, s.tls = r.cluster.Members, r.clientTLS
	} else {
		var err error
		if s.members, parent, err = parseConnectString(r.connect); err != nil {
			return nil, err
		}
	}
	replies, err := s.ask(zkraw.Create(path.Join(parent, "zkbench-"), nil, zkraw.Sequential))
	if err != nil {
		return nil, fmt.Errorf("create a node under %s, which must exist and be open to all: %w", parent, err)
	}
	s.root = replies[0].Path
	return s, nil
}

func parseConnectString(text string) (members []*cluster.Member, chroot string, err error) {
	hosts, chroot, _ := strings.Cut(strings.TrimSpace(text), "/")
	for _, addr := range splitList(hosts) {
		if !strings.Contains(addr, ":") {
			addr += ":2181"
		}
		host, portText, err := net.SplitHostPort(addr)
		port, portErr := strconv.ParseUint(portText, 10, 16)
		if cmp.Or(err, portErr) != nil || host == "" {
			return nil, "", fmt.Errorf("-connect: %q is not host:port", addr)
		}
		members = append(members, &cluster.Member{Server: quorum.Member{ClientHost: host, ClientPort: int(port)}})
	}
	return members, "/" + chroot, nil
}

func addrsOf(members []*cluster.Member) []string {
	var addrs []string
	for _, m := range members {
		addrs = append(addrs, m.Addr())
	}
	return addrs
}

// dial starts n sessions, spread evenly over the members.
func (s *site) dial(n int) (load.Crowd, error) {
	return load.DialCrowd(addrsOf(s.members), s.tls, n, load.SessionTimeout)
}

// follower returns a member that follows.
func (s *site) follower() (*cluster.Member, error) {
	var problems error
	for _, m := range s.members {
		status, err := m.Status()
		if status.Mode == cluster.Follower {
			return m, nil
		}
		problems = errors.Join(problems, err)
	}
	return nil, errors.Join(errors.New("no address leads to a follower"), problems)
}

// withSession lends use a session that has seen every acknowledged write.
func (s *site) withSession(use func(*zkraw.Conn) error) error {
	conn, err := zkraw.Dial(s.members[0].Addr(), zkraw.Session{})
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := exchange(conn, zkraw.Path(zkraw.OpSync, "/")); err != nil {
		return err
	}
	if err := use(conn); err != nil {
		return err
	}
	_, err = conn.Do(zkraw.Request{Op: zkraw.OpCloseSession})
	return err
}

// ask is for setting up and checking, where the client's speed does not matter.
func (s *site) ask(requests ...zkraw.Request) (replies []zkraw.Reply, err error) {
	err = s.withSession(func(conn *zkraw.Conn) error {
		replies, err = exchange(conn, requests...)
		return err
	})
	return replies, err
}

// exchange pipelines requests that must succeed.
func exchange(conn *zkraw.Conn, requests ...zkraw.Request) ([]zkraw.Reply, error) {
	var replies []zkraw.Reply
	for batch := range slices.Chunk(requests, 1000) {
		for _, request := range batch {
			conn.Queue(request)
		}
		if err := conn.Flush(); err != nil {
			return nil, err
		}
		for range batch {
			reply, err := conn.Receive()
			if err != nil {
				return nil, err
			}
			if reply.Err != zkraw.OK {
				return nil, fmt.Errorf("opcode %d failed with code %d", reply.Op, reply.Err)
			}
			replies = append(replies, reply)
		}
	}
	return replies, nil
}

func mapped[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

// remove deletes the site's node and all below it.
func (s *site) remove() error {
	err := s.withSession(func(conn *zkraw.Conn) error {
		if _, err := exchange(conn, zkraw.Auth("digest", credential)); err != nil {
			return err
		}
		return removeTrees(conn, []string{s.root})
	})
	if err != nil {
		return fmt.Errorf("could not delete %s: %w", s.root, err)
	}
	return nil
}

func removeTrees(conn *zkraw.Conn, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	lists, err := exchange(conn, mapped(paths, func(p string) zkraw.Request { return zkraw.Get(zkraw.OpGetChildren, p, false) })...)
	if err != nil {
		return err
	}
	var children []string
	for i, list := range lists {
		children = append(children, mapped(list.Names, func(name string) string { return paths[i] + "/" + name })...)
	}
	if err := removeTrees(conn, children); err != nil {
		return err
	}
	_, err = exchange(conn, mapped(paths, func(p string) zkraw.Request { return zkraw.Delete(p, zkraw.AnyVersion) })...)
	return err
}
