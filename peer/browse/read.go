package browse

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// batchBytes bounds the paths of one multiRead, well below any usual jute.maxbuffer.
const batchBytes = 256 << 10

// CleanPath drops a final slash, and refuses what no node could be called.
func CleanPath(path string) (string, error) {
	if len(path) > 1 {
		path = strings.TrimSuffix(path, "/")
	}
	if !tree.IsValidPath([]byte(path)) {
		return "", fmt.Errorf("%q is not a node's path: it must begin with a slash, and have no empty, . or .. part", path)
	}
	return path, nil
}

func (s *Session) read(op wire.OpCode, path string) (*wire.Decoder, error) {
	d, err := s.call(op, wire.Operation{Op: op, Path: []byte(path)}.Append(nil))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return d, nil
}

// Get returns a node. The hashes in its ACL are masked unless the session may administer it.
func (s *Session) Get(path string) (adminapi.Node, error) {
	content, err := s.read(wire.OpGetData, path)
	if err != nil {
		return adminapi.Node{}, err
	}
	access, err := s.read(wire.OpGetACL, path)
	if err != nil {
		return adminapi.Node{}, err
	}
	return adminapi.NodeOf(path, content.Buffer(), access.ACL(), content.Stat()), errors.Join(content.Err(), access.Err())
}

// Entry is a node's place in the tree.
type Entry struct {
	// Name is the whole path at the top of a walk.
	Name string `json:"name"`
	// Unreadable means that the ACL hides the children.
	Unreadable bool `json:"unreadable,omitempty"`
	// Children are in order of name.
	Children []Entry `json:"children,omitempty"`
}

// place is an entry whose children are yet to be read.
type place struct {
	*Entry
	// prefix is the path up to the name, which siblings share.
	prefix string
}

// Walk lists the nodes down to depth levels below path, and tells progress how many it has found.
// It reads a level at a time, so a tree that is changing is not seen at one moment.
func (s *Session) Walk(path string, depth int, progress func(found int)) (Entry, error) {
	top := Entry{Name: path}
	d, err := s.read(wire.OpGetChildren, path)
	if err != nil {
		return top, err
	}
	top.Children = readChildren(d)
	found, level := len(top.Children), place{Entry: &top}.appendChildren(nil)
	for ; depth > 1 && len(level) > 0; depth-- {
		var next []place
		for len(level) > 0 {
			batch := nextBatch(level)
			if err := s.list(batch); err != nil {
				return top, fmt.Errorf("read below %s: %w", path, err)
			}
			for _, p := range batch {
				found, next = found+len(p.Children), p.appendChildren(next)
			}
			progress(found)
			level = level[len(batch):]
		}
		level = next
	}
	return top, d.Err()
}

func (p place) appendChildren(to []place) []place {
	if len(p.Children) == 0 {
		return to
	}
	prefix := strings.TrimSuffix(p.prefix+p.Name, "/") + "/"
	for i := range p.Children {
		to = append(to, place{&p.Children[i], prefix})
	}
	return to
}

func nextBatch(level []place) []place {
	const overhead = 14
	size := 0
	for i, p := range level {
		if size += len(p.prefix) + len(p.Name) + overhead; size > batchBytes && i > 0 {
			return level[:i]
		}
	}
	return level
}

// list reads the children of many nodes in one request. A node that has gone since it was listed has none.
func (s *Session) list(batch []place) error {
	operations := make([]wire.Operation, len(batch))
	for i, p := range batch {
		operations[i] = wire.Operation{Op: wire.OpGetChildren, Path: []byte(p.prefix + p.Name)}
	}
	d, err := s.call(wire.OpMultiRead, wire.AppendMulti(nil, operations...))
	if half := len(batch) / 2; errors.Is(err, Refusal(wire.BadArguments)) && half > 0 { // The reply would be too large.
		return errors.Join(s.list(batch[:half]), s.list(batch[half:]))
	} else if err != nil {
		return err
	}
	for _, p := range batch {
		if op, _, _ := wire.OpCode(d.Int32()), d.Bool(), d.Int32(); op == wire.OpError {
			p.Unreadable = Refusal(d.Int32()) == ErrNoAuth
		} else {
			p.Children = readChildren(d)
		}
	}
	return d.Err()
}

func readChildren(d *wire.Decoder) []Entry {
	const shortestName = 4
	children := make([]Entry, max(d.Count(shortestName), 0))
	for i := range children {
		children[i].Name = d.Text()
	}
	slices.SortFunc(children, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return children
}

// Survey asks a zkpeer what takes up its room and its time. The connection must reach it from loopback.
func (s *Session) Survey(q adminapi.SurveyRequest) (found adminapi.Survey, err error) {
	request, err := json.Marshal(q)
	if err != nil {
		return found, err
	}
	d, err := s.call(wire.OpSurvey, request)
	if err != nil {
		return found, fmt.Errorf("survey %s: %w", q.Path, err)
	}
	err = json.Unmarshal(d.Rest(), &found)
	return found, err
}
