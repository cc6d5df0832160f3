package auth

import (
	"bytes"
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/pki"
	"github.com/zkensemble/zkensemble/peer/pki/pkitest"
)

// fitful is a socket that takes a random part of what it is offered, and delivers in random pieces.
type fitful struct {
	net.Conn
	random *rand.Rand
	// stream, once set, stands in for the network.
	stream *bytes.Buffer
	writes int
}

func (f *fitful) Write(p []byte) (int, error) {
	if f.stream == nil {
		return f.Conn.Write(p)
	}
	f.writes++
	return f.stream.Write(p)
}

func (f *fitful) Offer(p []byte) int {
	n, _ := f.Write(p[:min(len(p), f.random.IntN(2*len(p)))])
	return n
}

func (f *fitful) Read(p []byte) (int, error) {
	if f.stream == nil {
		return f.Conn.Read(p)
	}
	if f.random != nil {
		p = p[:1+f.random.IntN(len(p))]
	}
	return f.stream.Read(p)
}

// securedPair returns two ends that have shaken hands, and then share one buffer.
func securedPair(t *testing.T, random *rand.Rand) (from, to net.Conn, socket *fitful) {
	ca := pkitest.NewCA(t.TempDir())
	own := ca.NewHolder(pki.Request{Identity: pki.Operator("e")})
	left, right := net.Pipe()
	sender, receiver := &fitful{Conn: left, random: random}, &fitful{Conn: right, random: random}
	accepted := make(chan net.Conn)
	go func() {
		wire := newBuffered(receiver)
		conn, _ := shakeHands(tls.Server(wire, &tls.Config{Certificates: []tls.Certificate{own.Certificate}, SessionTicketsDisabled: true}), wire)
		accepted <- conn
	}()
	wire := newBuffered(sender)
	from, err := shakeHands(tls.Client(wire, pki.DialConfig(tls.Certificate{}, ca.Pool(), pki.Operator("e"))), wire)
	must(t, err)
	to = <-accepted
	sender.stream = new(bytes.Buffer)
	receiver.stream = sender.stream
	return from, to, sender
}

func TestOffersAndWritesArriveWholeAndInOrder(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	from, to, _ := securedPair(t, random)
	var sent, waiting []byte
	taken := 0
	for range 500 {
		message := make([]byte, 1+random.IntN(1<<random.IntN(20)))
		_, _ = source.Read(message)
		sent, waiting = append(sent, message...), append(waiting, message...)
		if waiting = netio.Offer(from, waiting); len(waiting) == 0 {
			taken++
		} else if random.IntN(3) > 0 {
			n, err := from.Write(waiting)
			must(t, err)
			waiting = waiting[n:]
		}
	}
	_, err := from.Write(waiting)
	must(t, err)
	if got, err := io.ReadAll(to); err != nil || !bytes.Equal(got, sent) || taken == 0 {
		t.Errorf("sent %d bytes, %d times by offer; got %d, %v", len(sent), taken, len(got), err)
	}
}

func TestBatchesOfRecordsStayWhole(t *testing.T) {
	from, to, socket := securedPair(t, nil)
	for range 10 {
		_, err := from.Write([]byte("request"))
		must(t, err)
	}
	if n, err := to.Read(make([]byte, 1000)); n != 10*len("request") {
		t.Errorf("one read gave %d bytes, %v", n, err)
	}
	socket.writes = 0
	if _, err := from.Write(make([]byte, 4*maxChunk)); err != nil || socket.writes != 4 {
		t.Errorf("%d writes, %v", socket.writes, err)
	}
}
