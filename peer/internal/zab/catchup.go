package zab

import (
	"fmt"

	"github.com/zkensemble/zkensemble/peer/internal/journal"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

func (l *Learner) promiseEpoch(p wire.Packet) error {
	n := l.node
	info, err := wire.DecodeLeaderInfo(p)
	switch {
	case err != nil:
		return err
	case info.Badge.Foreign(n.Ensemble):
		return fmt.Errorf("the leader belongs to ensemble %q, and this member to %q", info.Badge.Ensemble, n.Ensemble)
	case info.Badge.Native && info.Badge.ID != l.leader:
		return fmt.Errorf("member %d answered at the address of member %d", info.Badge.ID, l.leader)
	case info.Epoch < n.AcceptedEpoch:
		return fmt.Errorf("the leader's epoch %d is older than the accepted epoch %d", info.Epoch, n.AcceptedEpoch)
	}
	l.epoch, l.native, l.nativeAfter, l.step = info.Epoch, info.Badge.Native, info.NativeAfter, savePromise
	l.deadline = n.Now + n.Timing.syncAllowance(l.native)
	l.promise = wire.AckEpoch{
		Last: n.Position(), CurrentEpoch: n.CurrentEpoch, Repeated: info.Epoch == n.AcceptedEpoch, Floor: n.History.Applied(),
	}
	if n.needsSnapshot && l.native {
		l.promise.Floor = n.History.Last() // It then gets a snapshot in place of a TRUNC, and its promise still counts.
	} else if n.needsSnapshot {
		l.promise.Last = wire.NoZxid
	}
	if !l.promise.Repeated {
		l.saving = n.accept(info.Epoch)
	}
	return nil
}

func (l *Learner) beginSync(mode SyncMode) {
	l.step, l.mode, l.committed = awaitNewLeader, mode, l.node.History.Last()
	if l.promise.Last == wire.NoZxid && mode != Snap {
		l.Stop(fmt.Errorf("the leader sent %s to a member that needs a snapshot", mode))
	}
}

func (l *Learner) truncate(last wire.Zxid) error {
	n := l.node
	held, _ := n.History.AtOrBefore(last)
	if last < n.History.Applied() || held != last && last.Counter() != 0 {
		n.needsSnapshot = true
		return fmt.Errorf("cannot truncate to zxid %v, having applied %v", last, n.History.Applied())
	}
	if l.promise.Last != wire.NoZxid {
		n.truncate(held)
	}
	l.beginSync(Trunc)
	return nil
}

// WantsSnapshot reports whether [Learner.Install] may be called.
func (l *Learner) WantsSnapshot() bool { return l.err == nil && l.step == awaitSync }

// Install replaces the history with the leader's snapshot, in which config is the membership, if it has one.
func (l *Learner) Install(s journal.Snapshot, config *quorum.Config) {
	if config != nil {
		l.node.Adopt(config) // First, so that no crash leaves a history with a reconfig that the member does not know of.
	}
	l.node.install(s)
	l.beginSync(Snap)
}

// acceptLeader saves the history and then the epoch. Only then may NEWLEADER be acknowledged.
func (l *Learner) acceptLeader(p wire.Packet) (err error) {
	if p.Zxid.Epoch() != l.epoch {
		return fmt.Errorf("NEWLEADER is for epoch %d, not %d", p.Zxid.Epoch(), l.epoch)
	}
	if len(p.Data) > 1 {
		if l.config, err = quorum.Parse(string(p.Data)); err != nil {
			return fmt.Errorf("the leader's membership: %w", err)
		}
	}
	l.step, l.saving = saveHistory, l.node.enter(l.epoch)
	l.node.NativeAfter = l.nativeAfter
	l.acked = max(l.committed, l.epoch.Zxid(0))
	return nil
}

func (l *Learner) beginServing(p wire.Packet) error {
	n := l.node
	horizon, err := wire.DecodeHorizon(p)
	if err != nil {
		return err
	}
	l.step, l.deadline = upToDate, n.Now+n.Timing.SyncLimit
	l.out.add(wire.Packet{Type: wire.PacketAck, Zxid: l.epoch.Zxid(0)})
	l.backup.UpToDate(horizon)
	n.commit(l.committed)
	// Apache also announces a membership that is still only proposed.
	if l.config != nil && wire.Zxid(l.config.Version()) <= max(l.committed, l.epoch.Zxid(0)) {
		n.Adopt(l.config)
	}
	return nil
}
