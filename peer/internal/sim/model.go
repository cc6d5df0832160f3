package sim

import (
	"fmt"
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

// model is a tree that remembers every version of every node. It shares no code with the real one.
type model struct {
	paths    []string // sorted
	versions map[string][]version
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

// apply reports whether the change was possible.
func (m *model) apply(txn wire.Txn, c *wire.Change) bool {
	path, z := string(c.Path), txn.Zxid()
	old := m.at(path, z)
	switch c.Op {
	case wire.OpCreate:
		created := version{zxid: z, exists: true, data: string(c.Data)}
		if c.Ephemeral {
			created.owner = txn.Session()
		}
		m.put(path, created)
		return !old.exists
	case wire.OpSetData:
		m.put(path, version{zxid: z, exists: true, data: string(c.Data), number: c.Version, owner: old.owner})
		return old.exists && c.Version == old.number+1
	case wire.OpDelete:
		m.put(path, version{zxid: z})
		return old.exists
	default:
		return c.Op == wire.OpError || c.Op == wire.OpSetACL && old.exists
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

func (m *model) put(path string, v version) {
	if i, known := slices.BinarySearch(m.paths, path); !known {
		m.paths = slices.Insert(m.paths, i, path)
	}
	existed := m.at(path, v.zxid).exists
	m.versions[path] = append(m.versions[path], v)
	if existed != v.exists && isTopLevel(path) {
		children := slices.DeleteFunc(slices.Clone(m.paths), func(p string) bool { return !m.at(p, v.zxid).exists || !isTopLevel(p) })
		m.versions[root] = append(m.versions[root], version{zxid: v.zxid, exists: true, data: strings.Join(children, " ")})
	}
}
