package sim

import (
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// serveClient is the client port's part in one connection.
func (m *member) serveClient(s *socket) {
	m.adopt(s)
	r := m.replica
	var c *replica.Client
	flush := func() {
		out := c.TakeOutput(nil)
		if s.Send(out.Bytes); out.End != nil && !s.closed {
			m.say("closes the connection of %s: %v", s.far.host.name, out.End)
			m.countCause("connection closed", out.End.Error())
			s.finish()
		}
		s.read()
	}
	s.onEnd = func(cause error) {
		if c != nil {
			m.step(func() { r.Disconnect(c, cause) })
		}
	}
	s.onData = func() {
		for c == nil || !r.Congested(c) {
			payload, ok := m.nextFrame(s)
			if !ok {
				return
			}
			if c == nil {
				req, err := wire.DecodeConnectRequest(payload)
				m.must(err)
				m.step(func() {
					c = r.Connect(req, []wire.Identity{{Scheme: "ip", ID: "192.0.2.1"}}, func(bool) { m.after(0, flush) })
				})
				continue
			}
			req, err := wire.DecodeRequest(payload)
			if m.must(err); r.Read(c, req) == replica.Deferred {
				m.step(func() { r.Submit(c, req) })
			} else {
				m.heardOf[c.Session().Session] = m.now
				m.after(0, flush)
			}
		}
	}
}
