package clientconn

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/auth"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// credentials is what a connection has shown of who it is.
type credentials struct {
	// identities are those that it has before its connect request: its address, and its certificate's.
	identities []wire.Identity
	login      *auth.Login
	// user is nil until a SASL login has succeeded.
	user atomic.Pointer[string]
}

// shakeHands puts TLS over the socket, if the port and the client call for that.
func (c *conn) shakeHands() error {
	if err := c.socket.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return err
	}
	socket, identities, err := c.server.cfg.Auth.Accept(c.socket, c.secure)
	if err == nil {
		c.socket, c.identities = socket, identities
	}
	return err
}

// logIn answers a SASL request. It must be called without the replica's lock, since it may read a file.
func (c *conn) logIn(client *replica.Client, req wire.Request) {
	if c.login == nil {
		c.login = c.server.cfg.Auth.NewLogin()
	}
	body := wire.NewDecoder(req.Body)
	reply, proven, err := c.login.Step(body.Buffer())
	if err = errors.Join(body.Err(), err); err != nil {
		c.server.report(c, "Refused a client's SASL login", err.Error())
	} else if len(proven) > 0 {
		c.user.Store(new(c.login.User()))
	}
	c.server.engine.Step(func(r *replica.Replica) { r.AnswerSASL(client, req, reply, proven, err) })
}
