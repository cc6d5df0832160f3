package auth

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// Admin guards the admin port.
type Admin struct {
	gate     gate
	token    *reloading[string] // Nil if there is none.
	log      logr.Logger
	complain rate.Sometimes
}

func adminAcceptance(settings zoocfg.Admin) acceptance {
	switch {
	case settings.Enabled && settings.ForceHTTPS:
		return tlsOnly
	case settings.Enabled && settings.PortUnification:
		return either
	default:
		return plaintextOnly
	}
}

func newAdmin(settings zoocfg.Admin, quorumTLS *stores, log logr.Logger) (a *Admin, err error) {
	a = &Admin{
		gate: gate{adminAcceptance(settings), zoocfg.ClientAuthWant, quorumTLS},
		log:  log, complain: rate.Sometimes{First: 3, Interval: time.Minute},
	}
	if settings.NeedClientAuth {
		a.gate.ask = zoocfg.ClientAuthNeed
	}
	if settings.TokenFile != "" {
		a.token, err = load("admin.tokenFile", log, parseToken, settings.TokenFile)
	}
	return a, err
}

// Token returns what admin.tokenFile holds now, or nothing.
func (a *Admin) Token() string {
	if a.token == nil {
		return ""
	}
	return a.token.current()
}

// Certificate describes the ssl.quorum stores as they are now. It returns nil if they are not in use.
func (a *Admin) Certificate() *adminapi.Certificate {
	files := a.gate.stores
	if files == nil {
		return nil
	}
	own := files.own().Leaf
	return &adminapi.Certificate{Serial: own.SerialNumber.String(), NotAfter: own.NotAfter, Authorities: files.authorities().fingerprints}
}

type callKey struct{}

// Serve is server.Serve, with HTTPS in place of or beside HTTP as the settings say. It takes over server.ConnContext.
func (a *Admin) Serve(server *http.Server, listener net.Listener) error {
	handler := server.Handler
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, callKey{}, conn)
	}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _ := r.Context().Value(callKey{}).(*call).open()
		if s, ok := conn.(*secured); ok {
			r = r.WithContext(r.Context()) // A copy, since a handler must not change its request.
			r.TLS = new(s.ConnectionState())
		}
		handler.ServeHTTP(w, r)
	})
	return server.Serve(adminListener{listener, a})
}

type adminListener struct {
	net.Listener
	admin *Admin
}

func (l adminListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &call{Conn: socket, open: sync.OnceValues(func() (net.Conn, error) {
		conn, err := l.admin.gate.accept(socket)
		if err != nil && !IsHangUp(err) {
			l.admin.complain.Do(func() {
				l.admin.log.Info("Refused a connection to the admin port", "from", socket.RemoteAddr().String(), "cause", err.Error())
			})
		}
		return conn, err
	})}, nil
}

// call puts its handshake off until the first read, which has the HTTP server's deadline and delays no other caller.
type call struct {
	net.Conn
	open func() (net.Conn, error)
}

func (c *call) Read(p []byte) (int, error) { return c.use(net.Conn.Read, p) }

func (c *call) Write(p []byte) (int, error) { return c.use(net.Conn.Write, p) }

func (c *call) use(move func(net.Conn, []byte) (int, error), p []byte) (int, error) {
	conn, err := c.open()
	if err != nil {
		return 0, err
	}
	return move(conn, p)
}
