package state_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/prepare"
	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

var open = acl.Everyone(wire.PermAll)

// server is a leader with no followers: it prepares, and applies when told to.
type server struct {
	*state.State
	t        testing.TB
	preparer *prepare.Preparer
	zxid     wire.Zxid
	now      wire.Timestamp
	sessions wire.SessionID
	log      []wire.Txn
	requests map[wire.Zxid]wire.Request
	applied  int
}

func newServer(t testing.TB, o state.Options) *server { return serverOn(t, tree.New(), o) }

func serverOn(t testing.TB, data *tree.Tree, o state.Options) *server {
	return &server{
		State: state.New(data, o), t: t, preparer: prepare.New(data, o, nil), zxid: data.Zxid(), now: 1000,
		requests: map[wire.Zxid]wire.Request{},
	}
}

func (s *server) propose(w wire.Write) wire.Txn {
	s.zxid++
	s.requests[s.zxid] = w.Request
	w.Body = bytes.Clone(w.Body)
	txn := wire.Txn(s.preparer.Prepare(nil, w, s.zxid, s.now))
	clear(w.Body) // It was only lent.
	s.log = append(s.log, txn)
	return txn
}

// applyNext applies the oldest proposal and returns the reply to it.
func (s *server) applyNext() []byte {
	s.t.Helper()
	txn := wire.Txn(bytes.Clone(s.log[s.applied]))
	s.applied++
	if err := s.Apply(txn); err != nil {
		s.t.Fatal(err)
	}
	s.preparer.Applied(txn.Zxid())
	req := s.requests[txn.Zxid()]
	clear(txn)
	return s.AppendReplyTo(nil, req)
}

// commit applies every proposal and returns the reply to the last.
func (s *server) commit() (frame []byte) {
	s.t.Helper()
	for s.applied < len(s.log) {
		frame = s.applyNext()
	}
	return frame
}

func (s *server) sweep() []string {
	due := s.preparer.Sweep(s.now, 100)
	for _, path := range due {
		s.propose(wire.Write{Request: wire.Request{Op: wire.OpDeleteContainer, Body: []byte(path)}})
	}
	s.commit()
	return due
}

func (s *server) snapshot() []byte {
	view := s.Tree().View()
	defer view.Close()
	return bodyOf(s.t, view)
}

func bodyOf(t testing.TB, view *tree.View) []byte {
	var body bytes.Buffer
	if _, err := view.WriteBody(&body); err != nil {
		t.Error(err)
	}
	return body.Bytes()
}

func load(t testing.TB, body []byte, zxid wire.Zxid) *tree.Tree {
	t.Helper()
	data, err := tree.Read(bytes.NewReader(body), zxid)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

type client struct {
	state.Caller
	server *server
	events []string
}

var timeout = wire.AppendInt32(nil, int32(4000))

func (s *server) connect(logins ...string) *client {
	s.sessions++
	c := &client{server: s}
	c.Session = s.sessions
	c.Notify = func(frame []byte) { c.receive(frame) }
	for _, login := range logins {
		ids, _ := acl.Login("digest", []byte(login), new(zoocfg.Default()))
		c.Identities = append(c.Identities, ids...)
	}
	c.call(wire.OpCreateSession, timeout)
	return c
}

type reply struct {
	wire.Decoder
	code wire.Code
}

var eventNames = map[int32]string{1: "created", 2: "deleted", 3: "changed", 4: "children"}

// receive takes in events up to the first reply.
func (c *client) receive(frames []byte) *reply {
	for all := wire.NewDecoder(frames); len(all.Rest()) > 0; {
		d := wire.NewDecoder(all.Buffer())
		xid, _, code := wire.Xid(d.Int32()), d.Int64(), wire.Code(d.Int32())
		if d.Err() != nil {
			c.server.t.Fatalf("bad frames: %x", frames)
		}
		if xid != wire.XidNotification {
			return &reply{d, code}
		}
		event, _, path := d.Int32(), d.Int32(), d.Text()
		c.events = append(c.events, eventNames[event]+" "+path)
	}
	return nil
}

func (c *client) send(op wire.OpCode, body []byte) wire.Txn {
	return c.server.propose(wire.Write{
		Request: wire.Request{Xid: 1, Op: op, Body: body}, Session: c.Session, Identities: c.Identities,
	})
}

// queue proposes o without applying it.
func (c *client) queue(o wire.Operation) wire.Code { return c.send(o.Op, o.Append(nil)).ErrorCode() }

func (c *client) call(op wire.OpCode, body []byte) *reply {
	if op.IsRead() {
		return c.receive(c.server.Read(nil, &c.Caller, wire.Request{Xid: 1, Op: op, Body: body}))
	}
	c.send(op, body)
	return c.receive(c.server.commit())
}

func (c *client) do(o wire.Operation) *reply { return c.call(o.Op, o.Append(nil)) }

// must does each operation, and returns the last reply.
func (c *client) must(operations ...wire.Operation) (r *reply) {
	c.server.t.Helper()
	for _, o := range operations {
		if r = c.do(o); r.code != wire.OK {
			c.server.t.Fatalf("op %d on %q: code %d", o.Op, o.Path, r.code)
		}
	}
	return r
}

func (c *client) stat(path string) wire.Stat {
	c.server.t.Helper()
	return c.must(read(wire.OpExists, path)).Stat()
}

func (c *client) data(path string) string {
	c.server.t.Helper()
	return c.must(read(wire.OpGetData, path)).Text()
}

func (c *client) children(path string) []string {
	c.server.t.Helper()
	return c.must(read(wire.OpGetChildren, path)).strings()
}

func (c *client) heard(want ...string) {
	c.server.t.Helper()
	equal(c.server.t, c.events, want)
	c.events = nil
}

// multi returns each result in words.
func (c *client) multi(op wire.OpCode, operations ...wire.Operation) (results []string) {
	r := c.call(op, wire.AppendMulti(nil, operations...))
	if r.code != wire.OK {
		return []string{fmt.Sprint("refused ", r.code)}
	}
	for r.Err() == nil {
		kind, done, code := wire.OpCode(r.Int32()), r.Bool(), r.Int32()
		if done {
			break
		}
		results = append(results, r.result(kind, code))
	}
	if r.Err() != nil || len(r.Rest()) > 0 {
		c.server.t.Fatalf("bad reply after %q", results)
	}
	return results
}

func (r *reply) result(kind wire.OpCode, code int32) string {
	switch kind {
	case wire.OpError:
		return fmt.Sprint("error ", code, " ", r.Int32())
	case wire.OpCreate:
		return "create " + r.Text()
	case wire.OpCreate2:
		return fmt.Sprint("create2 ", r.Text(), " v", r.Stat().Version)
	case wire.OpSetData:
		return fmt.Sprint("set v", r.Stat().Version)
	case wire.OpGetData:
		return fmt.Sprint("data ", r.Text(), " v", r.Stat().Version)
	case wire.OpGetChildren:
		return "children " + strings.Join(r.strings(), " ")
	default:
		return fmt.Sprint("op ", kind)
	}
}

func (r *reply) strings() (list []string) {
	for range r.Int32() {
		list = append(list, r.Text())
	}
	return list
}

func (r *reply) grants() (list []string) {
	for g := range r.ACL().Grants() {
		list = append(list, fmt.Sprintf("%d %s:%s", g.Perms, g.Scheme, g.ID))
	}
	return list
}

func createAs(op wire.OpCode, path string, mode wire.CreateMode) wire.Operation {
	return wire.Operation{Op: op, Path: []byte(path), ACL: open, Mode: mode}
}

func create(path string) wire.Operation { return createAs(wire.OpCreate, path, wire.ModePersistent) }

func ephemeral(path string) wire.Operation { return createAs(wire.OpCreate, path, wire.ModeEphemeral) }

func container(path string) wire.Operation {
	return createAs(wire.OpCreateContainer, path, wire.ModeContainer)
}

func expiring(path string, ttl int64) wire.Operation {
	o := createAs(wire.OpCreateTTL, path, wire.ModeTTL)
	o.TTL = ttl
	return o
}

func set(path, data string) wire.Operation {
	return wire.Operation{Op: wire.OpSetData, Path: []byte(path), Data: []byte(data), Version: wire.AnyVersion}
}

func setACL(path string, list wire.ACL) wire.Operation {
	return wire.Operation{Op: wire.OpSetACL, Path: []byte(path), ACL: list, Version: wire.AnyVersion}
}

func remove(path string) wire.Operation {
	return wire.Operation{Op: wire.OpDelete, Path: []byte(path), Version: wire.AnyVersion}
}

func check(path string, version int32) wire.Operation {
	return wire.Operation{Op: wire.OpCheck, Path: []byte(path), Version: version}
}

func read(op wire.OpCode, path string) wire.Operation {
	return wire.Operation{Op: op, Path: []byte(path)}
}

func watching(op wire.OpCode, path string) wire.Operation {
	return wire.Operation{Op: op, Path: []byte(path), Watch: true}
}

func at(version int32, o wire.Operation) wire.Operation {
	o.Version = version
	return o
}

func holding(data string, o wire.Operation) wire.Operation {
	o.Data = []byte(data)
	return o
}

func under(list wire.ACL, o wire.Operation) wire.Operation {
	o.ACL = list
	return o
}

func grant(perms wire.Perms, scheme, id string) wire.Grant {
	return wire.Grant{Perms: perms, Scheme: []byte(scheme), ID: []byte(id)}
}

var creatorOnly = wire.NewACL(grant(wire.PermAll, "auth", ""))

func pathAnd(path string, number int32) []byte {
	return wire.AppendInt32(wire.AppendString(nil, path), number)
}

func watchLists(seen wire.Zxid, lists ...[]string) []byte {
	body := wire.AppendInt64(nil, seen)
	for _, list := range lists {
		body = wire.AppendInt32(body, int32(len(list)))
		for _, path := range list {
			body = wire.AppendString(body, path)
		}
	}
	return body
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func listedIn(txn wire.Txn) (paths []string) {
	d := wire.NewDecoder(txn.Body())
	for _, path := range slices.Collect(d.Paths().All()) {
		paths = append(paths, string(path))
	}
	return paths
}
