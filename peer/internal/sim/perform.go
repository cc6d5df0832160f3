package sim

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// result is what a client is told of one operation: the path that it created, or the version that it set.
type result struct {
	code    wire.Code
	created string
	number  int32
}

// failure returns the code of the operation that failed, or OK.
func failure(results []result) wire.Code {
	if i := slices.IndexFunc(results, func(r result) bool { return r.code != wire.OK }); i >= 0 {
		return results[i].code
	}
	return wire.OK
}

// perform carries out all of a request's operations, or none. It works from the request, not from the leader's verdict.
func (m *model) perform(steps []wire.Operation, by wire.SessionID, z wire.Zxid) []result {
	results := make([]result, len(steps))
	for i, o := range steps {
		r := m.attempt(o, by, z)
		if r.code != wire.OK {
			m.undo(z)
			clear(results)
			for later := i + 1; later < len(steps); later++ {
				results[later].code = wire.RuntimeInconsistency
			}
			results[i] = r
			break
		}
		results[i] = r
	}
	return results
}

func (m *model) attempt(o wire.Operation, by wire.SessionID, z wire.Zxid) result {
	if o.Op == wire.OpCreate {
		return m.create(o, by, z)
	}
	name := string(o.Path)
	old := m.at(name, z)
	switch {
	case !old.exists:
		return result{code: wire.NoNode}
	case o.Op == wire.OpDelete && m.protected(path.Dir(name)), o.Op != wire.OpDelete && o.Op != wire.OpCheck && m.protected(name):
		return result{code: wire.NoAuth}
	case o.Version != wire.AnyVersion && o.Version != old.number:
		return result{code: wire.BadVersion}
	case o.Op == wire.OpSetData:
		m.put(name, version{zxid: z, exists: true, data: string(o.Data), number: old.number + 1, owner: old.owner})
		return result{number: old.number + 1}
	case o.Op == wire.OpSetACL:
		m.protectedAt[name] = z
	case o.Op == wire.OpCheck:
	case slices.ContainsFunc(m.paths, func(p string) bool { return strings.HasPrefix(p, name+"/") && m.at(p, z).exists }):
		return result{code: wire.NotEmpty}
	default:
		m.put(name, version{zxid: z})
	}
	return result{}
}

func (m *model) create(o wire.Operation, by wire.SessionID, z wire.Zxid) result {
	name := string(o.Path)
	parent := path.Dir(name)
	if o.Mode.IsSequential() {
		_, children := m.birth(parent)
		name += fmt.Sprintf("%010d", children)
	}
	switch {
	case parent != root && !m.at(parent, z).exists:
		return result{code: wire.NoNode}
	case m.protected(parent):
		return result{code: wire.NoAuth}
	case m.at(name, z).exists:
		return result{code: wire.NodeExists}
	case m.at(parent, z).owner != 0:
		return result{code: wire.NoChildrenForEphemerals}
	}
	created := version{zxid: z, exists: true, data: string(o.Data)}
	if o.Mode.IsEphemeral() {
		created.owner = by
	}
	m.put(name, created)
	return result{created: name}
}

// birth returns when a node was last created, and how many children have been created under it since.
func (m *model) birth(name string) (at wire.Zxid, children int) {
	for _, c := range slices.Backward(m.changes) {
		switch {
		case c.event != wire.NodeCreated:
		case c.path == name:
			return c.zxid, children
		case path.Dir(c.path) == name:
			children++
		}
	}
	return 0, children
}

func (m *model) protected(name string) bool {
	at, ever := m.protectedAt[name]
	if !ever {
		return false
	}
	born, _ := m.birth(name)
	return at > born
}
