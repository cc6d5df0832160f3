// Package quorum describes an ensemble's membership and decides which sets of members are a quorum.
//
// Its text form is Apache's, as found in zoo.cfg, in election messages and in /zookeeper/config:
//
//	server.1=a:2888:3888:participant;0.0.0.0:2181
//	server.2=b:2888:3888:participant
//	server.3=c:2888:3888:participant
//	group.1=1:2:3
//	weight.1=2
//	version=100000000
//
// Without groups, a quorum is a majority of the voters. With them, it is more than half of the weight
// in more than half of the groups that have any weight.
package quorum

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Version orders configurations. It is the zxid that made the configuration, or zero for one read from zoo.cfg.
type Version int64

// ParseVersion reads a version in hexadecimal.
func ParseVersion(text string) (Version, error) {
	v, err := strconv.ParseUint(text, 16, 64)
	if err != nil {
		return 0, fmt.Errorf("version %q is not a hexadecimal number", text)
	}
	return Version(v), nil
}

// String returns the version as Apache writes it: hexadecimal, with no prefix.
func (v Version) String() string { return strconv.FormatUint(uint64(v), 16) }

type (
	groupID int64
	weight  int64
)

// Config is a membership with at least one voter. It is immutable, and so are the slices that its methods return.
type Config struct {
	version Version
	members []Member
	voters  []ServerID
	groups  map[groupID][]ServerID // Empty for a plain majority.
	weights map[ServerID]weight    // Likewise.
	blocs   []bloc
}

// A bloc is a group with weight, laid out for counting. A plain majority is one bloc of equal votes.
type bloc struct {
	votes []vote
	total weight
}

type vote struct {
	id     ServerID
	weight weight
}

// Standalone returns the membership of a server that is its own quorum and has no peer addresses.
// Its text is empty, as is /zookeeper/config on a standalone Apache server.
func Standalone(id ServerID) *Config {
	return &Config{
		members: []Member{{ID: id}},
		voters:  []ServerID{id},
		blocs:   []bloc{{votes: []vote{{id, 1}}, total: 1}},
	}
}

// Version returns the configuration's version.
func (c *Config) Version() Version { return c.version }

// WithVersion returns the same membership under another version.
func (c *Config) WithVersion(v Version) *Config {
	next := *c
	next.version = v
	return &next
}

// Members returns the voters and observers, ordered by id.
func (c *Config) Members() []Member { return c.members }

// Member finds a voter or an observer.
func (c *Config) Member(id ServerID) (Member, bool) {
	i, ok := slices.BinarySearchFunc(c.members, id, func(m Member, id ServerID) int { return cmp.Compare(m.ID, id) })
	if !ok {
		return Member{}, false
	}
	return c.members[i], true
}

// Voters returns the ids of the participants, in order.
func (c *Config) Voters() []ServerID { return c.voters }

// IsVoter reports whether id is a participant.
func (c *Config) IsVoter(id ServerID) bool { return slices.Contains(c.voters, id) }

// CanLead reports whether id is a participant whose weight is not zero.
func (c *Config) CanLead(id ServerID) bool {
	return c.IsVoter(id) && (len(c.groups) == 0 || c.weights[id] > 0)
}

// IsQuorum reports whether the members for which in is true form a quorum.
// It asks about voters only, always in the same order, and does not allocate.
func (c *Config) IsQuorum(in func(ServerID) bool) bool {
	won := 0
	for _, b := range c.blocs {
		var sum weight
		for _, v := range b.votes {
			if in(v.id) {
				sum += v.weight
			}
		}
		if sum > b.total/2 {
			won++
		}
	}
	return won > len(c.blocs)/2
}

// SameMembers reports whether c and o differ in nothing but their versions.
func (c *Config) SameMembers(o *Config) bool {
	return slices.EqualFunc(c.members, o.members, Member.same) &&
		maps.EqualFunc(c.groups, o.groups, slices.Equal) &&
		maps.Equal(c.weights, o.weights)
}

// String returns the canonical text: the lines of [Config.Lines], then the version with no final newline.
func (c *Config) String() string {
	if c.members[0].Host == "" {
		return ""
	}
	return c.Lines() + "version=" + c.version.String()
}

// Lines returns the server, group and weight lines, each ending in a newline: a dynamic configuration file.
func (c *Config) Lines() string {
	var lines []byte
	for _, m := range c.members {
		lines = fmt.Appendln(lines, m)
	}
	for _, g := range slices.Sorted(maps.Keys(c.groups)) {
		var ids []string
		for _, id := range c.groups[g] {
			ids = append(ids, strconv.FormatInt(int64(id), 10))
		}
		lines = fmt.Appendf(lines, "group.%d=%s\n", g, strings.Join(ids, ":"))
	}
	for _, id := range slices.Sorted(maps.Keys(c.weights)) {
		lines = fmt.Appendf(lines, "weight.%d=%d\n", id, c.weights[id])
	}
	return string(lines)
}
