package sim

import (
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// root's data, in the model, is the names of its children.
const root = "/"

// version is a node from one transaction on. The zero value is no node.
type version struct {
	zxid   wire.Zxid
	exists bool
	data   string
	number int32
	owner  wire.SessionID
}

func versionOf(data []byte, stat wire.Stat) version {
	return version{zxid: stat.Mzxid, exists: true, data: string(data), number: stat.Version, owner: stat.EphemeralOwner}
}

func (v version) String() string {
	if !v.exists {
		return "absent"
	}
	return fmt.Sprintf("%.12q (version %d of %v, owner %v)", v.data, v.number, v.zxid, v.owner)
}

// change is something that happened to a node, as a watch would tell it.
type change struct {
	zxid  wire.Zxid
	path  string
	event wire.EventType
}

func (c change) String() string { return fmt.Sprintf("%s (type %d at %v)", c.path, c.event, c.zxid) }

// model is a tree that remembers every version of every node. It shares no code with the real one.
type model struct {
	paths    []string // sorted
	versions map[string][]version
	changes  []change
	// protectedAt is when each node was last made read-only.
	protectedAt map[string]wire.Zxid
}

func (m *model) countThrough(path string, z wire.Zxid) int {
	all := m.versions[path]
	return sort.Search(len(all), func(i int) bool { return all[i].zxid > z })
}

// at returns a node as it was once z had been applied.
func (m *model) at(path string, z wire.Zxid) version {
	if n := m.countThrough(path, z); n > 0 && m.versions[path][n-1].exists {
		return m.versions[path][n-1]
	}
	return version{}
}

// changeAfter returns the first change to a node after z, if there has been one.
func (m *model) changeAfter(path string, z wire.Zxid) (version, bool) {
	if n := m.countThrough(path, z); n < len(m.versions[path]) {
		return m.versions[path][n], true
	}
	return version{}, false
}

// changesBetween returns those after one zxid, up to and including another.
func (m *model) changesBetween(after, through wire.Zxid) []change {
	count := func(z wire.Zxid) int {
		return sort.Search(len(m.changes), func(i int) bool { return m.changes[i].zxid > z })
	}
	return m.changes[count(after):count(max(after, through))]
}

// undo takes back what the last transaction has done so far.
func (m *model) undo(z wire.Zxid) {
	m.changes = m.changes[:len(m.changes)-len(m.changesBetween(z-1, z))]
	for path, all := range m.versions {
		m.versions[path] = all[:m.countThrough(path, z-1)]
	}
}

func (m *model) removeEphemerals(owner wire.SessionID, z wire.Zxid) {
	for _, path := range m.paths {
		if m.at(path, z).owner == owner {
			m.put(path, version{zxid: z})
		}
	}
}

func isTopLevel(path string) bool { return !strings.Contains(path[1:], "/") }

func (m *model) put(name string, v version) {
	if i, known := slices.BinarySearch(m.paths, name); !known {
		m.paths = slices.Insert(m.paths, i, name)
	}
	existed := m.at(name, v.zxid).exists
	m.versions[name] = append(m.versions[name], v)
	if existed == v.exists {
		m.changes = append(m.changes, change{v.zxid, name, wire.NodeDataChanged})
		return
	}
	event := wire.NodeCreated
	if existed {
		event = wire.NodeDeleted
	}
	m.changes = append(m.changes, change{v.zxid, name, event}, change{v.zxid, path.Dir(name), wire.NodeChildrenChanged})
	if isTopLevel(name) {
		children := slices.DeleteFunc(slices.Clone(m.paths), func(p string) bool { return !isTopLevel(p) || !m.at(p, v.zxid).exists })
		m.versions[root] = append(m.versions[root], version{zxid: v.zxid, exists: true, data: strings.Join(children, " ")})
	}
}
