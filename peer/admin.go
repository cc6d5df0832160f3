package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/metrics"
)

const adminHeaderTimeout = 10 * time.Second

// serveAdmin begins before the history is loaded, so that probes and the operator can see a slow start for what it is.
func (m *member) serveAdmin(ctx context.Context) error {
	if !m.cfg.Admin.Enabled {
		return nil
	}
	listener, err := m.cfg.Listen(ctx, m.cfg.Admin.Addr)
	if err != nil {
		return fmt.Errorf("open the admin port (set admin.serverPort, or admin.enableServer=false): %w", err)
	}
	paths := http.NewServeMux()
	paths.Handle("GET /metrics", metrics.Handler(m.readMetrics))
	paths.Handle("/", m.admin.Handler())
	server := &http.Server{
		Handler: paths, ReadHeaderTimeout: adminHeaderTimeout, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := m.guards.Admin.Serve(server, listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the admin port: %w", err)
	}
	return nil
}
