package replica

import (
	"errors"
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// MaxIdentityBytes bounds who one connection can be, since every write carries that to the leader.
const MaxIdentityBytes = 64 << 10

var (
	errAuthFailed   = errors.New("authentication failed")
	errAuthRequired = errors.New("the client has not authenticated")
)

// admits reports whether a connection with these identities may make requests.
func (r *Replica) admits(identities []wire.Identity) bool {
	return len(r.cfg.EnforceAuthSchemes) == 0 || slices.ContainsFunc(identities, func(id wire.Identity) bool {
		return slices.Contains(r.cfg.EnforceAuthSchemes, id.Scheme)
	})
}

// login handles an auth packet, which is answered at once, ahead of requests that wait.
func (r *Replica) login(c *Client, req wire.Request) {
	scheme, credential, err := wire.DecodeAuth(req.Body)
	added, ok := acl.Login(scheme, credential, r.cfg.SuperDigest)
	// Requests that wait keep the identities that they were made with, so the list is never changed in place.
	identities := slices.Clip(c.caller.Identities)
	for _, id := range added {
		if !slices.Contains(identities, id) {
			identities = append(identities, id)
		}
	}
	size := 0
	for _, id := range identities {
		size += len(id.Scheme) + len(id.ID) + 8
	}
	if err != nil || !ok || size > MaxIdentityBytes {
		r.reject(c, req, wire.AuthFailed, errAuthFailed)
		return
	}
	c.caller.Identities, c.admitted = identities, r.admits(identities)
	r.answer(c, req, 0, func(out []byte) []byte { return wire.AppendBareReply(out, req.Xid, 0, wire.OK) })
}

// reject answers a request at once, and closes the connection.
func (r *Replica) reject(c *Client, req wire.Request, code wire.Code, cause error) {
	r.answer(c, req, 0, func(out []byte) []byte { return wire.AppendBareReply(out, req.Xid, 0, code) })
	r.Disconnect(c, cause)
}
