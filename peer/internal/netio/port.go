package netio

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/go-logr/logr"
)

const retryEvery = 250 * time.Millisecond

// ListenFunc opens a TCP listener on host:port.
type ListenFunc func(ctx context.Context, addr string) (net.Listener, error)

// Listen is the usual [ListenFunc]. Sessions and links have timeouts of their own, so TCP need not probe.
func Listen(ctx context.Context, addr string) (net.Listener, error) {
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false) // No client asks for it, and offering it makes each accept dearer.
	return config.Listen(ctx, "tcp", addr)
}

// Port accepts connections at an address that a reconfig can change.
type Port struct {
	name   string
	listen ListenFunc
	log    logr.Logger

	mu    sync.Mutex
	addr  string
	moved context.CancelFunc
	// early is what Open has bound, until Serve takes it.
	early net.Listener
}

// NewPort returns a port that will listen on addr. With an empty one it waits to be moved.
func NewPort(name, addr string, listen ListenFunc, log logr.Logger) *Port {
	return &Port{name: name, addr: addr, listen: listen, log: log.WithValues("port", name), moved: func() {}}
}

// Move has the port listen on addr instead. Open connections stay.
func (p *Port) Move(addr string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if addr != p.addr {
		p.addr = addr
		p.moved()
		p.dropEarly()
	}
}

// Open binds the address, if there is one, so that connections queue until Serve. It comes before any use by another
// goroutine, and needs [Port.Close].
func (p *Port) Open(ctx context.Context) (err error) {
	if p.addr != "" {
		p.early, err = p.bind(ctx, p.addr)
	}
	return err
}

// TryOpen is an Open that does not wait for DNS to catch up. If it fails, Serve tries again and says why.
func (p *Port) TryOpen(ctx context.Context) {
	if p.addr != "" {
		p.early, _ = p.listen(ctx, p.addr)
	}
}

// Close undoes an Open whose listener Serve has not taken.
func (p *Port) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropEarly()
}

func (p *Port) dropEarly() {
	if p.early != nil {
		p.early.Close()
		p.early = nil
	}
}

// Serve calls handle on a goroutine for each connection, and closes it when handle returns or ctx ends.
// It returns when ctx has ended and every handler has returned, or if the address cannot be had.
func (p *Port) Serve(ctx context.Context, handle func(net.Conn)) error {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for ctx.Err() == nil {
		here, moved := context.WithCancel(ctx)
		p.mu.Lock()
		addr, early := p.addr, p.early
		p.moved, p.early = moved, nil
		p.mu.Unlock()
		err := p.accept(here, addr, early, func(conn net.Conn) {
			handlers.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				handle(conn)
			})
		})
		moved()
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Port) accept(ctx context.Context, addr string, listener net.Listener, start func(net.Conn)) (err error) {
	if listener == nil {
		listener, err = p.bind(ctx, addr)
	}
	if listener == nil {
		return err
	}
	// A second Close does not wait for the first, and the address may be bound again as soon as this returns.
	release := sync.OnceFunc(func() { listener.Close() })
	defer release()
	defer context.AfterFunc(ctx, release)()
	for ctx.Err() == nil {
		if conn, err := listener.Accept(); err == nil {
			start(Quicken(conn))
		} else if ctx.Err() == nil {
			p.log.Error(err, "Cannot accept a connection") // Usually a lack of file descriptors, which passes.
			Sleep(ctx, retryEvery)
		}
	}
	return nil
}

// bind keeps trying while the name does not resolve, or resolves to an address that is not this host's: both pass
// when DNS catches up with a new pod. It returns no listener if ctx ends first.
func (p *Port) bind(ctx context.Context, addr string) (net.Listener, error) {
	if addr == "" {
		<-ctx.Done()
	}
	for attempt := 0; ctx.Err() == nil; attempt++ {
		listener, err := p.listen(ctx, addr)
		if err == nil {
			return listener, nil
		}
		_, unresolved := errors.AsType[*net.DNSError](err)
		if !unresolved && !errors.Is(err, syscall.EADDRNOTAVAIL) {
			return nil, fmt.Errorf("open the %s port: %w", p.name, err)
		}
		if attempt&(attempt-1) == 0 {
			p.log.Info("Cannot listen yet, and will keep trying", "cause", err.Error())
		}
		Sleep(ctx, retryEvery)
	}
	return nil, nil
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	}
}

// Signal is a wake-up call that never blocks. Calls that come before the sleeper wakes are merged.
type Signal chan struct{}

// NewSignal returns one that has not been raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise wakes the sleeper.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
