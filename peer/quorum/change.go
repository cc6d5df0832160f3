package quorum

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Change returns the membership that a reconfig request asks for, under c's version.
// The arguments are comma-separated lists, as on the wire. If newMembers is not empty it is the whole
// new membership; otherwise the ids in leaving are removed, and then the server lines in joining are added.
//
// Every error means BadArguments to the client. Apache's rule that standaloneEnabled needs two voters is the caller's.
func (c *Config) Change(joining, leaving, newMembers string) (*Config, error) {
	if newMembers != "" {
		next, err := Parse(strings.ReplaceAll(newMembers, ",", "\n"))
		if err != nil {
			return nil, err
		}
		return next.WithVersion(c.version), nil
	}
	if len(c.groups) > 0 {
		return nil, errors.New("a membership with groups can only be replaced whole")
	}
	b := Builder{version: c.version}
	for _, m := range c.members {
		b.Add(m)
	}
	for _, text := range splitList(leaving) {
		id, err := ParseServerID(text)
		if err != nil {
			return nil, err
		}
		delete(b.members, id)
	}
	for _, line := range splitList(joining) {
		m, err := parseJoiner(line)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", line, err)
		}
		delete(b.members, m.ID)
		if addr := b.taken(m); addr != "" {
			return nil, fmt.Errorf("%q: another member already uses %s", line, addr)
		}
		b.Add(m)
	}
	return b.Config()
}

func splitList(list string) (items []string) {
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// parseJoiner reads "server.N=spec" or "N=spec".
func parseJoiner(line string) (Member, error) {
	key, spec, _ := strings.Cut(line, "=")
	id, err := ParseServerID(key[strings.LastIndex(key, ".")+1:])
	if err != nil {
		return Member{}, err
	}
	m, err := parseMember(id, spec)
	if err == nil && m.ClientPort == 0 {
		err = errors.New("a joining server must name its client port")
	}
	return m, err
}

// taken returns the first address of m that another member has.
func (b *Builder) taken(m Member) string {
	for _, addr := range m.exclusiveAddrs() {
		for _, other := range b.members {
			if slices.Contains(other.exclusiveAddrs(), addr) {
				return addr
			}
		}
	}
	return ""
}

// exclusiveAddrs leaves out wildcard and loopback addresses, which mean something else on every host.
func (m Member) exclusiveAddrs() (addrs []string) {
	add := func(host string, port int) {
		host = normalHost(host)
		ip, _ := netip.ParseAddr(host)
		if port != 0 && host != "localhost" && !ip.IsLoopback() && !ip.IsUnspecified() {
			addrs = append(addrs, hostPort(host, port))
		}
	}
	add(m.Host, m.QuorumPort)
	add(m.Host, m.ElectionPort)
	add(m.ClientHost, m.ClientPort)
	return addrs
}
