package cluster

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

// Loopback is the only address that members listen on.
const Loopback = "127.0.0.1"

// Blocks lie below the range from which the kernel picks source ports, so none is taken while its member is down.
const (
	firstPort = 12000
	blockSize = 100
	blocks    = 170
)

// Ports is a block of consecutive loopback ports. Holding its first port keeps other users of this package out of it.
type Ports struct {
	guard      net.Listener
	next, last int
}

// ReservePorts finds a block that is free.
func ReservePorts() (*Ports, error) {
	for _, block := range rand.Perm(blocks) {
		first := firstPort + block*blockSize
		guard, err := listen(first)
		if err != nil {
			continue
		}
		p := &Ports{guard: guard, next: first + 1, last: first + blockSize - 1}
		if p.free() {
			return p, nil
		}
		guard.Close()
	}
	return nil, errors.New("no block of loopback ports is free")
}

func (p *Ports) free() bool {
	for port := p.next; port <= p.last; port++ {
		l, err := listen(port)
		if err != nil {
			return false
		}
		l.Close()
	}
	return true
}

func listen(port int) (net.Listener, error) {
	return net.Listen("tcp", net.JoinHostPort(Loopback, strconv.Itoa(port)))
}

// Next returns the lowest port that it has not returned before.
func (p *Ports) Next() int {
	if p.next > p.last {
		panic("cluster: the block of ports is used up")
	}
	p.next++
	return p.next - 1
}

// Close gives the block up.
func (p *Ports) Close() error { return p.guard.Close() }
