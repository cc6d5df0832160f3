// Package clientconn serves the client ports: it admits connections, and moves their bytes to and from the replica.
package clientconn

import (
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"

	"github.com/zkensemble/zkensemble/peer/internal/admin"
	"github.com/zkensemble/zkensemble/peer/internal/auth"
	"github.com/zkensemble/zkensemble/peer/internal/engine"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
)

// Config is the port's limits. A count of zero is no limit.
type Config struct {
	MaxFrame, MaxConns, MaxConnsPerHost int
	// Admin answers four-letter words.
	Admin *admin.Server
	Auth  *auth.Clients
	Log   logr.Logger
}

// Server is the open client connections.
type Server struct {
	cfg      Config
	engine   *engine.Engine
	complain rate.Sometimes
	stopping atomic.Bool

	mu      sync.Mutex
	conns   map[*conn]struct{}
	perHost map[netip.Addr]int
	// retired is the traffic of connections that have closed or been reset.
	retired replica.Traffic
}

// Info describes a connection.
type Info struct {
	Addr  netip.AddrPort
	Since time.Time
	// Secure means that it came to the secure client port.
	Secure bool
	// Client is nil until the connect request has been read.
	Client *replica.Client
}

// New returns a server with no connections.
func New(cfg Config, e *engine.Engine) *Server {
	return &Server{
		cfg: cfg, engine: e, complain: rate.Sometimes{First: 10, Interval: 10 * time.Second},
		conns: map[*conn]struct{}{}, perHost: map[netip.Addr]int{},
	}
}

// Serve handles a connection to the client port until it ends.
func (s *Server) Serve(socket net.Conn) { s.serve(socket, false) }

// ServeSecure handles a connection to the secure client port until it ends.
func (s *Server) ServeSecure(socket net.Conn) { s.serve(socket, true) }

func (s *Server) serve(socket net.Conn, securePort bool) {
	addr, _ := netip.ParseAddrPort(socket.RemoteAddr().String())
	c := &conn{server: s, socket: socket, addr: netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port()), since: time.Now(), secure: securePort}
	if limit := s.admit(c); limit != "" {
		s.report(c, "Refused a client", limit+" has been reached")
		return
	}
	defer s.release(c)
	if err := c.shakeHands(); err == nil {
		c.serve()
	} else if !auth.IsHangUp(err) {
		s.report(c, "Refused a client", err.Error())
	}
}

func (s *Server) admit(c *conn) (limit string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.cfg.MaxConns > 0 && len(s.conns) >= s.cfg.MaxConns:
		return "maxCnxns"
	case s.cfg.MaxConnsPerHost > 0 && s.perHost[c.addr.Addr()] >= s.cfg.MaxConnsPerHost:
		return "maxClientCnxns"
	}
	s.conns[c] = struct{}{}
	s.perHost[c.addr.Addr()]++
	return ""
}

func (s *Server) release(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
	if s.perHost[c.addr.Addr()]--; s.perHost[c.addr.Addr()] == 0 {
		delete(s.perHost, c.addr.Addr())
	}
	if client := c.client.Load(); client != nil {
		s.retired.Add(client.Traffic(false))
	}
}

func (s *Server) report(c *conn, message, cause string) {
	s.complain.Do(func() { s.cfg.Log.Info(message, "client", c.addr.String(), "cause", cause) })
}

// Connections lists the open connections, oldest first.
func (s *Server) Connections() []Info {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := make([]Info, 0, len(s.conns))
	for c := range s.conns {
		list = append(list, Info{Addr: c.addr, Since: c.since, Secure: c.secure, Client: c.client.Load()})
	}
	slices.SortFunc(list, func(a, b Info) int { return a.Since.Compare(b.Since) })
	return list
}

// Traffic returns the counters of all connections, past and present.
func (s *Server) Traffic() replica.Traffic {
	s.mu.Lock()
	defer s.mu.Unlock()
	total := s.retired
	for c := range s.conns {
		if client := c.client.Load(); client != nil {
			total.Add(client.Traffic(false))
		}
	}
	return total
}

// ResetTraffic zeroes each connection's counters, and the server's too if asked.
func (s *Server) ResetTraffic(server bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		if client := c.client.Load(); client != nil {
			s.retired.Add(client.Traffic(true))
		}
	}
	if server {
		s.retired = replica.Traffic{}
	}
}

// PostponeGoodbyes leaves the connections that end from now on to [Server.SayGoodbyes].
// Closing thousands takes a while, and the other members must hear first that this one has gone.
func (s *Server) PostponeGoodbyes() { s.stopping.Store(true) }

// SayGoodbyes returns once every connection has sent what it was given, or has lingered for long enough.
// The replica must have disconnected its clients.
func (s *Server) SayGoodbyes() {
	s.mu.Lock()
	conns := slices.DeleteFunc(slices.Collect(maps.Keys(s.conns)), func(c *conn) bool { return c.client.Load() == nil })
	s.mu.Unlock()
	for _, c := range conns {
		c.Push() // One that is stuck must not use up the others' time to linger.
	}
	for _, c := range conns {
		c.flush()
	}
}
