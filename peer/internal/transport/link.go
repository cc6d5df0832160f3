package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

const (
	// maxLinkQueue is how far a learner may fall behind, also while it takes a snapshot, before its link ends.
	maxLinkQueue  = 256 << 20
	overloadPause = 5 * time.Millisecond
)

var linkHeartbeat = wire.Packet{Type: wire.PacketHeartbeat}.Append(nil)

func (t *Transport) newLink() *conn {
	return t.newConn(t.ctx, linkHeartbeat, maxLinkQueue)
}

// ServeLearner handles a connection to the quorum port.
func (t *Transport) ServeLearner(socket net.Conn) {
	o, err := t.accept(socket, nil)
	if err != nil {
		return
	}
	link := t.newLink()
	mute := time.AfterFunc(t.openingTimeout(), link.Close)
	defer mute.Stop()
	t.carry(link, o, &linkReader{mute: mute})
}

func (t *Transport) carry(link *conn, o opened, reader *linkReader) {
	reader.Transport, reader.link, reader.in = t, link, o.reader(link)
	err := link.run(o.socket, reader.run)
	t.engine.Step(func(r *replica.Replica) { r.LinkDown(link, err) })
}

// linkReader gives the replica all the packets that have arrived on a link, as one step.
type linkReader struct {
	*Transport
	link     *conn
	in       *netio.Reader
	toLeader bool
	// mute closes a link that never says who it is from.
	mute  *time.Timer
	batch []wire.Packet
}

func (l *linkReader) run() error {
	for need := 1; ; {
		if err := l.in.Fill(need); err != nil {
			return err
		}
		var snap *wire.Zxid
		var err error
		need, snap, err = l.cut()
		l.deliver()
		if snap != nil {
			err = l.readSnapshot(*snap)
		}
		if err != nil {
			return err
		}
	}
}

// cut fills the batch, up to an incomplete packet or a SNAP, and says how many bytes to wait for.
func (l *linkReader) cut() (need int, snap *wire.Zxid, err error) {
	for l.batch = l.batch[:0]; ; {
		p, size, err := wire.CutPacket(l.in.Bytes(), l.cfg.MaxPacket)
		if err != nil || size > len(l.in.Bytes()) {
			return size, nil, err
		}
		l.in.Consume(size)
		switch {
		case p.Type == wire.PacketHeartbeat:
			l.link.heardHeartbeat()
		case p.Type == wire.PacketSnap && l.toLeader:
			return 1, new(p.Zxid), nil
		case p.Type == wire.PacketFollowerInfo || p.Type == wire.PacketObserverInfo:
			if err := l.checkLearner(p); err != nil {
				l.refused(l.link.socket, err)
				return 0, nil, err
			}
			fallthrough
		default:
			l.batch = append(l.batch, p)
		}
	}
}

// checkLearner looks at every packet that names a learner, since the replica may take a later one for a link's first.
func (l *linkReader) checkLearner(p wire.Packet) error {
	info, err := wire.DecodeLearnerInfo(p)
	if err != nil || l.toLeader {
		return fmt.Errorf("%w: a learner's introduction", wire.ErrMalformed)
	}
	return l.check(l.link.socket, info.ID)
}

func (l *linkReader) deliver() {
	if len(l.batch) == 0 {
		return
	}
	if l.mute != nil {
		l.mute.Stop()
		l.mute = nil
	}
	overloaded := false
	l.engine.Step(func(r *replica.Replica) {
		for _, p := range l.batch {
			r.Packet(l.link, p)
		}
		overloaded = r.Overloaded(l.link)
	})
	for overloaded && l.link.ctx.Err() == nil {
		netio.Sleep(l.link.ctx, overloadPause)
		l.engine.View(func(r *replica.Replica) { overloaded = r.Overloaded(l.link) })
	}
}

// readSnapshot builds the tree apart from the replica, which is given it only whole.
func (l *linkReader) readSnapshot(zxid wire.Zxid) error {
	received, err := tree.Read(l.in, zxid)
	if err != nil {
		return fmt.Errorf("read the leader's snapshot: %w", err)
	}
	signature := make([]byte, len(wire.SnapshotSignature))
	if _, err := io.ReadFull(l.in, signature); err != nil || string(signature) != wire.SnapshotSignature {
		return errors.Join(errors.New("the leader's snapshot lacks its signature"), err)
	}
	l.engine.Step(func(r *replica.Replica) { r.Snapshot(l.link, received) })
	return context.Cause(l.link.ctx)
}
