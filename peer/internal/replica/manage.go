package replica

import (
	"errors"
	"fmt"
	"strings"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/internal/zab"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

var (
	// ErrNotLeader refuses what only a serving leader can do.
	ErrNotLeader = errors.New("this member is not the leader")

	errHandoff = errors.New("a hand-off was requested")
)

func (r *Replica) leading() bool { return r.primary != nil && r.primary.leader.Proposing() }

// HandOff begins passing the leadership to the given member, or to the best one if that is nil.
func (r *Replica) HandOff(to *quorum.ServerID) error {
	if !r.leading() {
		return ErrNotLeader
	}
	if to != nil {
		return r.primary.leader.HandOff(*to, errHandoff)
	}
	best, found := r.primary.leader.Successor()
	if !found {
		return zab.ErrNoSuccessor
	}
	return r.primary.leader.HandOff(best, errHandoff)
}

// ChangeMembership proposes a reconfig with the leader's own authority, and calls done with its outcome.
func (r *Replica) ChangeMembership(req wire.ReconfigRequest, done func(error)) {
	switch {
	case !r.leading():
		done(ErrNotLeader)
	case !r.node.Reconfigurable:
		done(errors.New("reconfigEnabled is false, or the server is standalone"))
	default:
		p := r.primary
		if _, _, err := p.nextMembership(req); err != nil {
			done(err)
			return
		}
		p.call(wire.OpReconfig, req.Append(nil))
		p.await(done)
	}
}

// CreatePath proposes the missing nodes of a path with the leader's own authority, the last with the given ACL
// and the others open to all, and calls done with the outcome.
func (r *Replica) CreatePath(path string, last wire.ACL, done func(error)) {
	if !tree.IsValidPath([]byte(path)) {
		done(fmt.Errorf("%q is not a valid path", path))
		return
	}
	for end := 2; end <= len(path); end++ {
		if !r.leading() {
			break
		}
		if end < len(path) && path[end] != '/' {
			continue
		}
		op := wire.Operation{Op: wire.OpCreate, Path: []byte(path[:end]), Data: []byte{}, ACL: acl.Everyone(wire.PermAll)}
		if end == len(path) {
			op.ACL = last
		}
		if _, exists := r.state.Tree().Get(op.Path); exists {
			continue
		}
		if code := r.primary.call(op.Op, op.Append(nil)); code != wire.OK && code != wire.NodeExists {
			done(fmt.Errorf("create %s: ZooKeeper error %d", op.Path, code))
			return
		}
	}
	if !r.leading() {
		done(ErrNotLeader)
		return
	}
	r.primary.await(done)
}

func (p *primary) call(op wire.OpCode, body []byte) wire.Code {
	w := wire.Write{Request: wire.Request{Op: op, Body: body}}
	if p.r.audit != nil {
		p.r.audit.Invoked(w)
	}
	return p.propose(w).ErrorCode()
}

// reconfigure decides on a reconfig that is being prepared.
func (p *primary) reconfigure(req wire.ReconfigRequest, zxid wire.Zxid) (string, wire.Code) {
	next, code, err := p.nextMembership(req)
	if err != nil {
		p.r.log.Info("Refused a reconfig", "cause", err.Error())
		return "", code
	}
	return next.WithVersion(quorum.Version(zxid)).String(), wire.OK
}

func (p *primary) nextMembership(req wire.ReconfigRequest) (*quorum.Config, wire.Code, error) {
	m := p.r.node.Membership
	if p.r.standalone() {
		return nil, wire.Unimplemented, errors.New("the server is standalone")
	}
	if m.Pending != nil {
		return nil, wire.ReconfigInProgress, errors.New("another reconfig is in progress")
	}
	if req.FromVersion != -1 && quorum.Version(req.FromVersion) != m.Active.Version() {
		return nil, wire.BadVersion, fmt.Errorf("the membership's version is %x, not %x", int64(m.Active.Version()), req.FromVersion)
	}
	next, err := m.Active.Change(req.Joining, req.Leaving, req.NewMembers)
	switch {
	case err != nil:
		return nil, wire.BadArguments, err
	case p.r.cfg.StandaloneEnabled && len(next.Voters()) < 2:
		return nil, wire.BadArguments, errors.New("one voter needs standaloneEnabled=false")
	case !p.leader.CouldServe(next):
		return nil, wire.NewConfigNoQuorum, fmt.Errorf("no quorum of %s follows this leader yet", strings.Join(strings.Fields(next.Lines()), ", "))
	default:
		return next, wire.OK, nil
	}
}
