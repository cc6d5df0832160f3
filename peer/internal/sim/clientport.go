package sim

import (
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// serveClient is the client port's part in one connection.
func (m *member) serveClient(s *socket) {
	m.adopt(s)
	r := m.replica
	var c *replica.Client
	var connectedAt time.Duration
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
				connectedAt = m.now
				m.step(func() {
					c = r.Connect(req, []wire.Identity{{Scheme: "ip", ID: "192.0.2.1"}}, func(bool) { m.after(0, flush) })
				})
				continue
			}
			req, err := wire.DecodeRequest(payload)
			leaderless, sent := m.status.Role == adminapi.Looking, c.Traffic(false).Sent
			if m.must(err); r.Read(c, req) == replica.Deferred {
				m.step(func() { r.Submit(c, req) })
			} else {
				m.heardOf[c.Session().Session] = m.now
				m.after(0, flush)
			}
			if leaderless && m.status.Role == adminapi.Looking {
				m.checkHeld(c, connectedAt, sent)
			}
		}
	}
}

// checkHeld fails if a member with no leader has just answered a request, or has kept its connection for too long.
func (m *member) checkHeld(c *replica.Client, connectedAt time.Duration, sentBefore int64) {
	timeout := time.Duration(c.Session().Timeout) * time.Millisecond
	if c.Traffic(false).Sent > sentBefore {
		m.fail(holding, "%d answers %v with no leader", m.id, c.Session().Session)
	}
	if held := m.tickedAt - max(m.servedUntil, connectedAt); timeout > 0 && held > timeout/6 && m.now > m.tickedAt {
		m.fail(holding, "%d has held %v for %v of its %v", m.id, c.Session().Session, held, timeout)
	}
}
