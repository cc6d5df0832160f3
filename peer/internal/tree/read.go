package tree

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Read loads the body of a snapshot that was begun at zxid: sessions, ACLs, and nodes up to the path "/".
// It reads nothing beyond that, in small pieces, so r should be buffered.
func Read(r io.Reader, zxid wire.Zxid) (*Tree, error) {
	l := loader{r: r, tree: blank()}
	l.tree.zxid = zxid
	if l.readSessions(); l.err != nil {
		return nil, fmt.Errorf("read sessions: %w", l.err)
	}
	if l.readACLs(); l.err != nil {
		return nil, fmt.Errorf("read ACLs: %w", l.err)
	}
	if l.readNodes(); l.err != nil {
		return nil, fmt.Errorf("read node %d: %w", l.tree.nodes.len()+1, l.err)
	}
	for _, q := range l.quotas {
		l.tree.recount([]byte(q.Root), q.stats)
	}
	return l.tree, nil
}

// loader reads one record at a time into buf. After its first error it reads only zeros.
type loader struct {
	r      io.Reader
	buf    []byte
	err    error
	tree   *Tree
	acls   map[int64]wire.ACL
	quotas []*Quota
}

// fill appends n bytes to buf, which grows only as they arrive.
func (l *loader) fill(n int) {
	for n > 0 && l.err == nil {
		start := len(l.buf)
		step := min(n, max(start, 4096))
		l.buf = slices.Grow(l.buf, step)[:start+step]
		if _, l.err = io.ReadFull(l.r, l.buf[start:]); errors.Is(l.err, io.EOF) {
			l.err = io.ErrUnexpectedEOF
		}
		n -= step
	}
}

// lengthAfter appends skip bytes and then a length to buf, and returns that length. Null is zero.
func (l *loader) lengthAfter(skip int) int {
	if l.fill(skip + 4); l.err != nil {
		return 0
	}
	n := int32(binary.BigEndian.Uint32(l.buf[len(l.buf)-4:]))
	if n < -1 {
		l.err = fmt.Errorf("%w: length %d", wire.ErrMalformed, n)
	}
	return int(max(n, 0))
}

func (l *loader) readSessions() {
	const sessionSize = 12
	for range l.lengthAfter(0) {
		l.buf = l.buf[:0]
		if l.fill(sessionSize); l.err != nil {
			return
		}
		d := wire.NewDecoder(l.buf)
		l.tree.PutSession(wire.SessionID(d.Int64()), wire.Millis(d.Int32()))
	}
}

func (l *loader) readACLs() {
	const keySize, permsSize = 8, 4
	l.acls = map[int64]wire.ACL{}
	for range l.lengthAfter(0) {
		l.buf = l.buf[:0]
		for grants := l.lengthAfter(keySize); grants > 0 && l.err == nil; grants-- {
			scheme := l.lengthAfter(permsSize)
			l.fill(l.lengthAfter(scheme))
		}
		if l.err != nil {
			return
		}
		d := wire.NewDecoder(l.buf)
		key, list := d.Int64(), d.ACL()
		if list == nil {
			l.err = fmt.Errorf("%w: ACL %d is null", wire.ErrMalformed, key)
			return
		}
		l.acls[key] = slices.Clone(list)
	}
}

func (l *loader) readNodes() {
	const afterData = 68 // The ACL's key and the stored Stat.
	for pathLen := l.lengthAfter(0); l.err == nil; {
		l.buf = l.buf[:0]
		if l.fill(pathLen); l.err == nil && string(l.buf) == "/" {
			if l.tree.nodes.len() == 0 {
				l.err = fmt.Errorf("%w: there is no root", wire.ErrMalformed)
			}
			return
		}
		next := l.lengthAfter(l.lengthAfter(0) + afterData)
		if l.err == nil {
			l.err = l.addNode(l.buf[:pathLen], wire.NewDecoder(l.buf[pathLen:]))
		}
		pathLen = next
	}
}

func (l *loader) addNode(path []byte, d wire.Decoder) error {
	t := l.tree
	var parent nodeID
	if t.nodes.len() > 0 {
		if parent = t.findParent(path); parent != 0 && t.find(path) != 0 {
			return fmt.Errorf("%w: %.200q appears twice", wire.ErrMalformed, path)
		}
	}
	if isRoot := t.nodes.len() == 0 && len(path) == 0; parent == 0 && !isRoot {
		return fmt.Errorf("%w: %.200q has no parent", wire.ErrMalformed, path)
	}
	data := d.Buffer()
	n := node{
		acl:   l.holdACL(d.Int64()),
		czxid: wire.Zxid(d.Int64()), mzxid: wire.Zxid(d.Int64()),
		ctime: wire.Timestamp(d.Int64()), mtime: wire.Timestamp(d.Int64()),
		version: d.Int32(), creations: d.Int32(), aversion: d.Int32(),
	}
	lifetime := t.storedLifetime(d.Int64())
	n.pzxid = wire.Zxid(d.Int64())
	if id := t.insert(parent, path, data, n); id != rootID {
		t.addLease(id, lifetime)
	}
	if root, name := splitQuotaPath(path); string(name) == limitsName {
		l.quotas = append(l.quotas, t.addQuota(string(root)))
	}
	return nil
}

func (l *loader) holdACL(key int64) aclID {
	if key == openACLKey {
		return 0
	}
	list, known := l.acls[key]
	if !known {
		// Apache writes ACLs before nodes, so a node can be newer than all of them (ZOOKEEPER-3306).
		// The log has its ACL. Until that is replayed, nobody gets in.
		list = closedACL
	}
	return l.tree.holdACL(list)
}
