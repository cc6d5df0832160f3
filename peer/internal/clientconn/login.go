package clientconn

import "time"

// shakeHands puts TLS over the socket, if the port and the client call for that.
func (c *conn) shakeHands(securePort bool) error {
	if err := c.socket.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return err
	}
	socket, _, err := c.server.cfg.Auth.Accept(c.socket, securePort)
	if err == nil {
		c.socket = socket
	}
	return err
}
