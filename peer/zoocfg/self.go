package zoocfg

import (
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/zkensemble/zkensemble/peer/quorum"
)

// The highest server ids whose sessions cannot be mistaken for the owners of TTL nodes.
const (
	maxIDWithTTL    = 254
	maxIDWith353TTL = 127
)

// ReadID reads dataDir/myid. If there is none, which a standalone server may ignore, the error matches fs.ErrNotExist.
func ReadID(dataDir string, read ReadFile) (quorum.ServerID, error) {
	file := filepath.Join(dataDir, "myid")
	data, err := read(file)
	if err != nil {
		return 0, fmt.Errorf("read this member's id, the N of its server.N line: %w", err)
	}
	text, err := DecodeText(data)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", file, err)
	}
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	id, err := quorum.ParseServerID(first)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", file, err)
	}
	return id, nil
}

// ForMember returns c as the member with this id sees it, with Self, PeerType and ClientAddr settled.
// Self is the id's line in Members, or, for a member that has yet to join, in ListedMembers.
func (c Config) ForMember(id quorum.ServerID) (Config, []Warning, error) {
	var warnings []Warning
	warn := func(format string, args ...any) {
		warnings = append(warnings, Warning{File: c.Path, Message: fmt.Sprintf(format, args...)})
	}
	var found bool
	if c.Self, found = c.find(id); !found && c.Members != nil {
		return c, nil, fmt.Errorf("%s: myid is %d, but there is no server.%[2]d line; the voters are %v", c.Path, id, c.Members.Voters())
	}
	if c.ExtendedTypesEnabled && c.Emulate353TTLNodes && id > maxIDWith353TTL {
		return c, nil, fmt.Errorf("%s: myid is %d, but with emulate353TTLNodes it can be %d at most", c.Path, id, maxIDWith353TTL)
	}
	if c.ExtendedTypesEnabled && id > maxIDWithTTL {
		return c, nil, fmt.Errorf("%s: myid is %d, but with extendedTypesEnabled it can be %d at most", c.Path, id, maxIDWithTTL)
	}
	if c.PeerType == quorum.Observer && c.Self.Role != quorum.Observer {
		warn("peerType=observer is ignored, because server.%d does not end in :observer", id)
	}
	c.PeerType = c.Self.Role
	if c.Self.ClientPort != 0 {
		if !c.clientAddrAgrees() {
			return c, nil, fmt.Errorf("%s: clientPort says %s, but server.%d says %s; remove one", c.Path, c.ClientAddr, id, c.Self.ClientAddr())
		}
		c.ClientAddr = c.Self.ClientAddr()
	}
	if c.ClientAddr == "" && c.SecureClientAddr == "" {
		warn("no client can connect, because no client port is set; add clientPort=2181, or end each server line with ;2181")
	}
	if c.Members != nil && c.ReconfigEnabled && quorum.IsWildcard(c.Self.Host) {
		warn("with reconfigEnabled, members share their server lines, and %s names no host; "+
			"give server.%d its real name and set quorumListenOnAllIPs=true", c.Self.Host, id)
	}
	return c, warnings, nil
}

func (c Config) find(id quorum.ServerID) (quorum.Member, bool) {
	for _, members := range []*quorum.Config{c.Members, c.ListedMembers} {
		if members == nil {
			continue
		}
		if m, ok := members.Member(id); ok {
			return m, true
		}
	}
	return quorum.Member{ID: id}, false
}

func (c Config) clientAddrAgrees() bool {
	host, port, _ := net.SplitHostPort(c.ClientAddr)
	return c.ClientAddr == "" ||
		port == strconv.Itoa(c.Self.ClientPort) && (quorum.IsWildcard(host) || quorum.SameHost(host, c.Self.ClientHost))
}
