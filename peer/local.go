package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

const loopback = "127.0.0.1"

// Local returns the configurations of an ensemble on this machine's loopback address, with its files under dir.
// There is one voter for each client port, and a port of zero means any free one. All ports are open when it returns,
// and stay so until their member has been run.
func Local(ctx context.Context, dir string, clientPorts []int, log logr.Logger) ([]Config, error) {
	ports := &reservedPorts{listeners: map[string]net.Listener{}}
	var members quorum.Builder
	for i, clientPort := range clientPorts {
		members.Add(quorum.Member{
			ID: quorum.ServerID(i + 1), Host: loopback, QuorumPort: ports.reserve(ctx, 0), ElectionPort: ports.reserve(ctx, 0),
			ClientHost: loopback, ClientPort: ports.reserve(ctx, clientPort),
		})
	}
	base := zoocfg.Default()
	base.TickTime, base.InitLimit, base.SyncLimit = 2*time.Second, 10, 5
	base.MinSessionTimeout, base.MaxSessionTimeout = 2*base.TickTime, 20*base.TickTime
	base.MaxClientCnxns, base.ExtendedTypesEnabled, base.PurgeInterval = 0, true, time.Hour
	base.StandaloneEnabled, base.FourLetterWords = false, []string{"*"}
	base.MembershipInDataDir = true // There is no zoo.cfg to record it beside.
	var err error
	base.Members, err = members.Config()
	base.ListedMembers = base.Members

	configs := make([]Config, len(clientPorts))
	for i := 0; i < len(configs) && err == nil; i++ {
		id, own := quorum.ServerID(i+1), base
		own.DataDir = filepath.Join(dir, fmt.Sprintf("member-%d", id))
		own.DataLogDir = own.DataDir
		own.Admin.Addr = loopbackAddr(ports.reserve(ctx, 0))
		own, _, err = own.ForMember(id)
		configs[i] = Config{Config: own, Log: log.WithValues("member", id), Listen: ports.listen}
	}
	if ports.err != nil || err != nil {
		for _, l := range ports.listeners {
			l.Close()
		}
		return nil, cmp.Or(ports.err, err)
	}
	return configs, nil
}

func loopbackAddr(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// reservedPorts holds ports from when they are chosen until they are used, so that nothing else can take them.
type reservedPorts struct {
	mu        sync.Mutex
	listeners map[string]net.Listener
	err       error
}

func (p *reservedPorts) reserve(ctx context.Context, port int) int {
	l, err := netio.Listen(ctx, loopbackAddr(port))
	if err != nil {
		p.err = errors.Join(p.err, err)
		return 0
	}
	p.listeners[l.Addr().String()] = l
	return int(netip.MustParseAddrPort(l.Addr().String()).Port())
}

func (p *reservedPorts) listen(ctx context.Context, addr string) (net.Listener, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l, reserved := p.listeners[addr]; reserved {
		delete(p.listeners, addr)
		return l, nil
	}
	return netio.Listen(ctx, addr)
}
