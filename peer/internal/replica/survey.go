package replica

import "github.com/zkensemble/zkensemble/peer/internal/wire"

// MayRead returns a test of ACLs for the client as it is now, which needs no lock, or else why the client can read nothing.
// The read lock is enough.
func (r *Replica) MayRead(c *Client) (func(wire.ACL) bool, wire.Code) {
	switch {
	case !c.admitted:
		return nil, wire.AuthRequired
	case c.closed || r.service != serving && r.service != readOnly:
		return nil, wire.ConnectionLoss
	}
	options, identities := r.cfg.StateOptions(), c.caller.Identities
	return func(list wire.ACL) bool { return options.Allows(list, wire.PermRead, identities) }, wire.OK
}

// SessionIDsAreSecret reports whether a session's password can be computed from its id.
func (r *Replica) SessionIDsAreSecret() bool { return r.passwords.AcceptApache }

// AnswerSurvey answers a [wire.OpSurvey] with what the shell has found, ahead of requests that wait.
func (r *Replica) AnswerSurvey(c *Client, req wire.Request, body []byte, code wire.Code) {
	r.answer(c, req, 0, func(out []byte) []byte {
		out, mark := wire.BeginReply(out, req.Xid, 0, code)
		return wire.EndFrame(append(out, body...), mark)
	})
}
