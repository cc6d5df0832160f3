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
	errAuthFailed    = errors.New("authentication failed")
	errOtherEnsemble = errors.New("the client asks for an ensemble that is not in ensembleAuthName")
	errAuthRequired  = errors.New("the client has not authenticated")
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
	if names := r.cfg.EnsembleAuthNames; scheme == acl.Ensemble && len(names) > 0 && len(credential) > 0 && !slices.Contains(names, string(credential)) {
		r.Disconnect(c, errOtherEnsemble) // With no answer, so that the client tries its next server.
		return
	}
	added, ok := acl.Login(scheme, credential, &r.cfg.Config)
	if scheme == acl.X509 { // The TLS handshake has given this identity already, or nothing can.
		ok = slices.ContainsFunc(c.caller.Identities, func(id wire.Identity) bool { return id.Scheme == acl.X509 })
	}
	if err != nil || !ok || !r.addIdentities(c, added) {
		r.reject(c, req, wire.AuthFailed, errAuthFailed)
		return
	}
	r.answer(c, req, 0, func(out []byte) []byte { return wire.AppendBareReply(out, req.Xid, 0, wire.OK) })
}

// AnswerSASL answers a SASL request at once, as the shell has judged it: with a token and, at the end of the exchange,
// who the client has proved to be; or with a refusal, which closes the connection unless allowSaslFailedClients is set.
func (r *Replica) AnswerSASL(c *Client, req wire.Request, token []byte, proven []wire.Identity, refusal error) {
	code := wire.OK
	switch {
	case refusal == nil && r.addIdentities(c, proven):
	case slices.Contains(r.cfg.EnforceAuthSchemes, acl.SASL):
		code, token = wire.AuthRequired, nil
	case r.cfg.SASL.AllowFailed && !errors.Is(refusal, wire.ErrMalformed):
		token = nil // As from Apache, only the missing token tells the client.
	default:
		code, token = wire.AuthFailed, nil
	}
	r.answer(c, req, 0, func(out []byte) []byte {
		out, mark := wire.BeginReply(out, req.Xid, 0, code)
		return wire.EndFrame(wire.AppendBuffer(out, token), mark) // The Java client reads a token even after an error.
	})
	if code != wire.OK {
		r.Disconnect(c, errAuthFailed)
	}
}

// addIdentities reports whether the connection had room for them.
func (r *Replica) addIdentities(c *Client, added []wire.Identity) bool {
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
	if size > MaxIdentityBytes {
		return false
	}
	c.caller.Identities, c.admitted = identities, r.admits(identities)
	return true
}

// reject answers a request at once, and closes the connection.
func (r *Replica) reject(c *Client, req wire.Request, code wire.Code, cause error) {
	var zxid wire.Zxid
	if code == wire.Unimplemented {
		zxid = wire.NoZxid // As Apache sends it.
	}
	r.answer(c, req, 0, func(out []byte) []byte { return wire.AppendBareReply(out, req.Xid, zxid, code) })
	r.Disconnect(c, cause)
}
