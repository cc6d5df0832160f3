package replica

import (
	"errors"
	"fmt"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/session"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

var (
	errNotServing     = errors.New("the member is not serving")
	errSessionUnknown = errors.New("the session has expired, or the password is wrong")
)

// Connect handles a connection's first frame. identities begin with its address. wake is called at the end of each step that gives the connection
// output or room, or ends it, and must not block. No request may be submitted until the client is no longer [Replica.Congested].
func (r *Replica) Connect(req wire.ConnectRequest, identities []wire.Identity, wake func(ending bool)) *Client {
	limits := session.Limits{Min: millis(r.cfg.MinSessionTimeout), Max: millis(r.cfg.MaxSessionTimeout)}
	c := &Client{connect: req, timeout: limits.Negotiate(req.Timeout), wake: wake, heardAt: r.node.Now}
	c.connect.Password = nil
	c.caller.Session, c.caller.Identities = req.Session, identities
	c.caller.Notify = func(frame []byte) { r.sendEvent(c, frame) }
	c.admitted = r.admits(identities)
	switch {
	case !r.acceptsClients(req):
		r.Disconnect(c, errNotServing)
	case req.LastZxidSeen.Epoch() > r.node.AcceptedEpoch && r.service != held && r.refuseIfAhead(c):
	case req.Session == 0:
		c.caller.Session = r.newSessionID()
		r.openSession(c, 0)
	case !r.passwords.Accept(req.Session, req.Password):
		r.refuseSession(c)
	default:
		if older := r.clients.bySession[req.Session]; older != nil {
			r.Disconnect(older, errSessionMoved)
		}
		r.resumes++
		r.openSession(c, session.ResumeXid(r.node.ID, r.resumes))
	}
	return c
}

func millis(d time.Duration) wire.Millis { return wire.Millis(d.Milliseconds()) }

func (r *Replica) acceptsClients(req wire.ConnectRequest) bool {
	switch r.service {
	case serving, resuming:
		return !r.stopping
	case held:
		return r.node.Now-r.hold.since < r.cfg.PeerTimeout/4 // An election is usually over by then.
	case readOnly:
		return req.AllowsReadOnly
	default:
		return false
	}
}

// newSessionID skips IDs in use, which a clock that was set back could give again, and those that a connection asks to resume.
func (r *Replica) newSessionID() wire.SessionID {
	for {
		id := r.ids.Next()
		if _, taken := r.state.Tree().SessionTimeout(id); !taken && id != 0 && r.clients.bySession[id] == nil {
			return id
		}
	}
}

// openSession has the session created, or moved here, in the order of the history.
func (r *Replica) openSession(c *Client, xid wire.Xid) {
	r.clients.add(c)
	resumed := c.connect.Session != 0
	switch {
	case r.service == readOnly:
		if _, known := r.state.Tree().SessionTimeout(c.caller.Session); resumed && !known {
			r.refuseSession(c)
		} else {
			r.attach(c)
		}
	case resumed && r.service == serving && r.ledByApache():
		// An Apache leader logs no move. The sync waits out what the session's older connection had in flight.
		r.learner.Revalidate(wire.Touch{Session: c.caller.Session, Timeout: c.timeout})
		r.enqueue(c, wire.Request{Op: wire.OpSync, Body: wire.AppendString(nil, "/")})
	default:
		r.enqueue(c, sessionRequest(xid, c.timeout))
	}
}

// attach completes the handshake.
func (r *Replica) attach(c *Client) {
	if r.refuseIfAhead(c) {
		return
	}
	c.attached = true
	r.clients.touch(c)
	r.respond(c, wire.ConnectResponse{
		Timeout: c.timeout, Session: c.caller.Session, Password: r.passwords.Issue(c.caller.Session), ReadOnly: r.service == readOnly,
	})
}

func (r *Replica) refuseSession(c *Client) {
	if !r.refuseIfAhead(c) {
		r.respond(c, wire.ConnectResponse{})
		r.Disconnect(c, errSessionUnknown)
	}
}

// refuseIfAhead closes, without a word, a connection whose client has seen more than this member has.
func (r *Replica) refuseIfAhead(c *Client) bool {
	here := r.node.History.Applied()
	if r.service == serving {
		here = max(here, r.node.CurrentEpoch.Zxid(0)) // An Apache leader shows this zxid until its first write.
	}
	if c.connect.LastZxidSeen <= here {
		return false
	}
	r.Disconnect(c, fmt.Errorf("the client has seen zxid %v, and this member only %v", c.connect.LastZxidSeen, here))
	return true
}

func (r *Replica) respond(c *Client, response wire.ConnectResponse) {
	r.reply(c, wire.Request{Op: wire.OpCreateSession}, r.node.Now-c.heardAt, func(out []byte) []byte { return response.Append(out, c.connect) })
	r.clients.changed(c)
}
