package quorum

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Parse reads a configuration from key=value lines. Blank lines and # comments are skipped.
func Parse(text string) (*Config, error) {
	var b Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		key, value, _ := strings.Cut(line, "=")
		if err := b.Set(strings.TrimSpace(key), strings.TrimSpace(value)); err != nil {
			return nil, fmt.Errorf("%q: %w", line, err)
		}
	}
	return b.Config()
}

// IsMembershipKey reports whether key is that of a server, group or weight line.
func IsMembershipKey(key string) bool {
	kind, _, ok := strings.Cut(key, ".")
	return ok && (kind == "server" || kind == "group" || kind == "weight")
}

// A Builder collects a configuration line by line. The zero value is ready for use.
type Builder struct {
	version Version
	members map[ServerID]Member
	groups  map[groupID][]ServerID
	weights map[ServerID]weight
}

// Set takes a server, group, weight or version line. A repeated key replaces its earlier value.
func (b *Builder) Set(key, value string) (err error) {
	if key == "version" {
		b.version, err = ParseVersion(value)
		return err
	}
	if !IsMembershipKey(key) {
		return errors.New("want a key of the form server.N, group.N or weight.N")
	}
	kind, number, _ := strings.Cut(key, ".")
	id, err := ParseServerID(number)
	if err != nil {
		return fmt.Errorf("want %s.N, where N is a whole number of 0 or more", kind)
	}
	switch kind {
	case "server":
		m, err := parseMember(id, value)
		if err == nil {
			b.Add(m)
		}
		return err
	case "group":
		return b.setGroup(groupID(id), value)
	default:
		return b.setWeight(id, value)
	}
}

// Add adds a member, or replaces the one with its id.
func (b *Builder) Add(m Member) { put(&b.members, m.ID, m) }

func (b *Builder) setGroup(g groupID, list string) error {
	var ids []ServerID
	for text := range strings.SplitSeq(strings.TrimRight(list, ":"), ":") {
		id, err := ParseServerID(text)
		if err != nil {
			return err
		}
		ids = append(ids, id)
	}
	slices.Sort(ids)
	put(&b.groups, g, ids)
	return nil
}

func (b *Builder) setWeight(id ServerID, text string) error {
	w, err := strconv.ParseUint(text, 10, 32) // Small enough that no sum overflows.
	if err != nil {
		return fmt.Errorf("weight %q is not a number from 0 to 4294967295", text)
	}
	put(&b.weights, id, weight(w))
	return nil
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// Config checks the lines against each other and returns the result.
func (b *Builder) Config() (*Config, error) {
	c := &Config{version: b.version, groups: maps.Clone(b.groups), weights: maps.Clone(b.weights)}
	var majority bloc
	for _, id := range slices.Sorted(maps.Keys(b.members)) {
		c.members = append(c.members, b.members[id])
		if b.members[id].Role == Participant {
			c.voters = append(c.voters, id)
			majority.votes = append(majority.votes, vote{id, 1})
			majority.total++
		}
	}
	if len(c.voters) == 0 {
		return nil, errors.New("no server is a participant")
	}
	if len(c.groups) == 0 && len(c.weights) == 0 {
		c.blocs = []bloc{majority}
		return c, nil
	}
	if err := c.formBlocs(); err != nil {
		return nil, err
	}
	return c, nil
}

// formBlocs gives each voter its default weight and lays the groups out for counting.
func (c *Config) formBlocs() error {
	voters := map[ServerID]bool{}
	for _, id := range c.voters {
		voters[id] = true
		if _, ok := c.weights[id]; !ok {
			put(&c.weights, id, 1)
		}
	}
	grouped := map[ServerID]bool{}
	for _, g := range slices.Sorted(maps.Keys(c.groups)) {
		var b bloc
		for _, id := range c.groups[g] {
			w, ok := c.weights[id]
			switch {
			case grouped[id]:
				return fmt.Errorf("server %d is listed in groups more than once", id)
			case !ok:
				return fmt.Errorf("group.%d lists server %d, which is not a participant", g, id)
			case voters[id]:
				b.votes = append(b.votes, vote{id, w})
			}
			grouped[id] = true
			b.total += w // Apache counts a weighted non-voter here too, and all members must agree on a quorum.
		}
		if b.total > 0 {
			c.blocs = append(c.blocs, b)
		}
	}
	for _, id := range c.voters {
		if !grouped[id] {
			return fmt.Errorf("server %d is in no group; with groups or weights, every participant must be in one", id)
		}
	}
	if !c.IsQuorum(func(ServerID) bool { return true }) {
		return errors.New("with these weights, even all participants together are not a quorum")
	}
	return nil
}
