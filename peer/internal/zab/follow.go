package zab

import (
	"errors"
	"fmt"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// follow handles the packets that can come at any time after DIFF, TRUNC or SNAP. It ignores unknown types, as Apache does.
func (l *Learner) follow(p wire.Packet) error {
	if l.step == upToDate {
		l.deadline = l.node.Now + l.node.Timing.SyncLimit
	}
	d := wire.NewDecoder(p.Data)
	switch p.Type {
	case wire.PacketProposal:
		return l.log(p.Data)
	case wire.PacketCommit:
		return l.commit(p.Zxid)
	case wire.PacketInform:
		return l.inform(p.Data)
	case wire.PacketCommitAndActivate:
		return errors.Join(l.commit(p.Zxid), l.obey(quorum.ServerID(d.Int64()), p.Zxid))
	case wire.PacketInformAndActivate:
		successor := quorum.ServerID(d.Int64())
		return errors.Join(l.inform(d.Rest()), l.obey(successor, p.Zxid))
	case wire.PacketPing:
		if l.step == upToDate { // Before NEWLEADER is acknowledged, Apache takes any other packet for that ACK.
			l.reportTouches(p.Zxid)
		}
	case wire.PacketSync:
		if len(l.syncs) > 0 {
			done := l.syncs[0]
			l.syncs[0], l.syncs = nil, l.syncs[1:]
			done()
		}
	case wire.PacketRevalidate:
		if session, valid := wire.SessionID(d.Int64()), d.Bool(); !valid && d.Err() == nil {
			l.backup.Invalid(session)
		}
	default:
	}
	return d.Err()
}

func (l *Learner) log(txn wire.Txn) error {
	if len(txn) < wire.TxnHeaderSize {
		return fmt.Errorf("a proposal: %w", wire.ErrMalformed)
	}
	z, last := txn.Zxid(), l.node.History.Last()
	if !z.Follows(last) || z.Epoch() > l.epoch {
		l.node.needsSnapshot = true // The leader's DIFF has a hole in it, and will next time too.
		return fmt.Errorf("the leader of epoch %d proposed zxid %v after %v", l.epoch, z, last)
	}
	if n := l.node; txn.Op() == wire.OpReconfig && z.Epoch() == l.epoch && n.Reconfigurable && n.Membership.Active.Version() == 0 {
		// After a restart, a membership without a version would override this one. The leader's next notification has one.
		return errors.New("a reconfig came before the membership that it changes")
	}
	return l.node.log(txn)
}

func (l *Learner) commit(z wire.Zxid) error {
	if last := l.node.History.Last(); z > last {
		return fmt.Errorf("the leader committed zxid %v, having proposed only up to %v", z, last)
	}
	l.committed = max(l.committed, z)
	if l.step == upToDate {
		l.node.commit(z)
	}
	return nil
}

func (l *Learner) inform(txn wire.Txn) error {
	if err := l.log(txn); err != nil {
		return err
	}
	return l.commit(txn.Zxid())
}

func (l *Learner) obey(successor quorum.ServerID, reconfig wire.Zxid) error {
	if successor == l.leader || !l.node.Reconfigurable || l.step != upToDate {
		return nil
	}
	return SuccessorError{wire.Vote{Leader: successor, Zxid: reconfig, Epoch: l.epoch}}
}
