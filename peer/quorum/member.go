package quorum

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// ServerID is a member's myid.
type ServerID int64

// ParseServerID reads a decimal id.
func ParseServerID(text string) (ServerID, error) {
	id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || id < 0 {
		return 0, fmt.Errorf("server id %q is not a whole number of 0 or more", text)
	}
	return ServerID(id), nil
}

// Role says whether a member votes.
type Role uint8

// The roles that a server line can name.
const (
	Participant Role = iota
	Observer
)

// ParseRole reads "participant" or "observer", in any case.
func ParseRole(text string) (Role, error) {
	for _, role := range []Role{Participant, Observer} {
		if strings.EqualFold(strings.TrimSpace(text), role.String()) {
			return role, nil
		}
	}
	return 0, fmt.Errorf("role %q is neither participant nor observer", text)
}

func (r Role) String() string {
	if r == Observer {
		return "observer"
	}
	return "participant"
}

// Member is one server line. Hosts are names or IP addresses, without brackets, and are never resolved here.
type Member struct {
	ID           ServerID
	Role         Role
	Host         string
	QuorumPort   int
	ElectionPort int
	ClientHost   string
	ClientPort   int // Zero if the line names no client port.
}

// QuorumAddr returns the host:port at which the member accepts learners while it leads.
func (m Member) QuorumAddr() string { return hostPort(m.Host, m.QuorumPort) }

// ElectionAddr returns the host:port at which the member accepts votes.
func (m Member) ElectionAddr() string { return hostPort(m.Host, m.ElectionPort) }

// ClientAddr returns the host:port at which the member accepts clients, or "" if its line names none.
func (m Member) ClientAddr() string {
	if m.ClientPort == 0 {
		return ""
	}
	return hostPort(m.ClientHost, m.ClientPort)
}

// String returns the whole server line, such as "server.1=a:2888:3888:participant;0.0.0.0:2181".
func (m Member) String() string {
	line := fmt.Sprintf("server.%d=%s:%d:%s", m.ID, m.QuorumAddr(), m.ElectionPort, m.Role)
	if m.ClientPort != 0 {
		line += ";" + m.ClientAddr()
	}
	return line
}

// IsWildcard reports whether host is 0.0.0.0 or ::, which can be bound but names nobody.
func IsWildcard(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsUnspecified()
}

// SameHost reports whether a and b spell one name or one address. Apache writes ::1 as 0:0:0:0:0:0:0:1.
func SameHost(a, b string) bool { return normalHost(a) == normalHost(b) }

func normalHost(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().String()
	}
	return strings.ToLower(host)
}

func (m Member) same(o Member) bool {
	m.Host, m.ClientHost = normalHost(m.Host), normalHost(m.ClientHost)
	o.Host, o.ClientHost = normalHost(o.Host), normalHost(o.ClientHost)
	return m == o
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

var errServerLine = errors.New("want host:quorumPort:electionPort[:participant|:observer][;[clientHost:]clientPort], with an IPv6 host in brackets")

// parseMember reads what follows "server.N=".
func parseMember(id ServerID, spec string) (m Member, err error) {
	if strings.Contains(spec, "|") {
		return m, errors.New("a member with several addresses (multiAddress) is not supported")
	}
	server, client, _ := strings.Cut(spec, ";")
	fields := splitAddress(server)
	if len(fields) < 3 || len(fields) > 4 {
		return m, errServerLine
	}
	m.ID = id
	if m.Host, err = ParseHost(fields[0]); err != nil {
		return m, err
	}
	if m.QuorumPort, err = parsePort(fields[1]); err != nil {
		return m, err
	}
	if m.ElectionPort, err = parsePort(fields[2]); err != nil {
		return m, err
	}
	if m.QuorumPort == m.ElectionPort {
		return m, errors.New("the quorum port and the election port must differ")
	}
	if len(fields) == 4 {
		if m.Role, err = ParseRole(fields[3]); err != nil {
			return m, err
		}
	}
	m.ClientHost, m.ClientPort, err = parseClientAddress(client)
	return m, err
}

func parseClientAddress(text string) (host string, port int, err error) {
	switch fields := splitAddress(text); len(fields) {
	case 0:
		return "", 0, nil
	case 1:
		port, err = parsePort(fields[0])
		return "0.0.0.0", port, err
	case 2:
		if host, err = ParseHost(fields[0]); err != nil {
			return "", 0, err
		}
		port, err = parsePort(fields[1])
		return host, port, err
	default:
		return "", 0, errServerLine
	}
}

// splitAddress splits at the colons that are not inside a leading pair of brackets.
// Like Apache, it ignores a colon at the end.
func splitAddress(text string) []string {
	text = strings.TrimRight(strings.TrimSpace(text), ":")
	if text == "" {
		return nil
	}
	if host, rest, ok := strings.Cut(text, "]:"); ok && strings.HasPrefix(host, "[") {
		return append([]string{host + "]"}, strings.Split(rest, ":")...)
	}
	return strings.Split(text, ":")
}

// ParseHost checks a host name or IP address, and takes any brackets off.
func ParseHost(text string) (string, error) {
	host := strings.TrimSpace(text)
	if len(host) > 2 && host[0] == '[' && host[len(host)-1] == ']' {
		host = host[1 : len(host)-1]
	}
	allowed := "-._"
	if _, err := netip.ParseAddr(host); err == nil {
		allowed += ":%"
	}
	foreign := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(allowed, r)
	}
	if host == "" || strings.ContainsFunc(host, foreign) {
		return "", fmt.Errorf("%q is not a host name or an IP address", text)
	}
	return host, nil
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("port %q is not a number from 1 to 65535", text)
	}
	return int(port), nil
}
