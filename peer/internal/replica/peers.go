package replica

import (
	"errors"
	"fmt"

	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/internal/zab"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// PeerUp says that there is a new election connection to a member.
func (r *Replica) PeerUp(id quorum.ServerID) { r.election.Connected(id) }

// PeerDown says that the election connection to a member has ended.
func (r *Replica) PeerDown(id quorum.ServerID) {
	delete(r.seeking.addresses, id)
	r.election.Disconnected(id, r.node.Now)
}

// Notification handles a message on an election connection.
func (r *Replica) Notification(from quorum.ServerID, n wire.Notification) {
	if n.QuorumAddr != "" {
		r.seeking.addresses[from] = n.QuorumAddr
	}
	if r.primary == nil && r.learner == nil && r.node.Reconfigurable && n.Config != r.activeText() {
		before := r.node.Membership
		if theirs, err := quorum.Parse(n.Config); err == nil {
			r.node.Adopt(theirs)
		}
		if r.node.Membership != before {
			r.lookAgain()
		}
	}
	r.election.Receive(from, n, r.node.Now)
}

func (r *Replica) notify(to quorum.ServerID, n wire.Notification) {
	n.Config, n.Badge = r.activeText(), r.node.Badge()
	if self := r.cfg.Self; !quorum.IsWildcard(self.Host) {
		n.QuorumAddr = self.QuorumAddr()
	}
	r.net.Notify(to, n)
}

// Packet handles a packet on a learner link, in either direction. The packet's bytes are only borrowed.
func (r *Replica) Packet(link zab.Link, p wire.Packet) {
	switch {
	case r.learner != nil && r.learner.Link() == link:
		r.learner.Receive(p)
	case r.primary != nil && r.primary.leader.Receive(link, p):
	default:
		r.introduce(link, p)
	}
}

// introduce handles a packet on a link that no role knows: a learner's first, or one that outlived its role.
func (r *Replica) introduce(link zab.Link, p wire.Packet) {
	info, err := wire.DecodeLearnerInfo(p)
	switch {
	case err != nil || r.learner != nil || r.stopping:
		link.Close()
	case info.ID == r.node.ID || info.Badge.Foreign(r.node.Ensemble):
		r.log.Info("Refused a learner that has this member's id or is of another ensemble", "id", info.ID, "ensemble", info.Badge.Ensemble)
		link.Close()
	case r.primary != nil:
		r.primary.leader.Accept(link, info)
	default:
		r.dismissEarly(func(e earlyLearner) bool { return e.info.ID == info.ID })
		r.seeking.early = append(r.seeking.early, earlyLearner{link, info})
	}
}

// Snapshot handles the tree that followed a SNAP packet.
func (r *Replica) Snapshot(link zab.Link, t *tree.Tree) {
	if r.learner == nil || r.learner.Link() != link || !r.learner.WantsSnapshot() {
		link.Close()
		return
	}
	r.closeClients(errors.New("the member needed a snapshot, which does not say what the client has missed"))
	var config *quorum.Config
	if node, exists := t.Get([]byte(tree.ConfigPath)); exists {
		config, _ = quorum.Parse(string(node.Data())) // A standalone server's is empty.
	}
	r.replaceTree(t)
	r.learner.Install(t.View(), config)
}

// LinkDown says that a learner link has ended.
func (r *Replica) LinkDown(link zab.Link, cause error) {
	switch {
	case r.learner != nil && r.learner.Link() == link:
		r.learner.Stop(fmt.Errorf("the link to the leader ended: %w", cause))
	case r.primary != nil:
		r.primary.leader.LinkDown(link, cause)
	default:
		r.dismissEarly(func(e earlyLearner) bool { return e.link == link })
	}
}

// Overloaded reports whether the shell should stop reading a link until the disk has caught up.
func (r *Replica) Overloaded(link zab.Link) bool {
	return r.node.Journal.Full() && r.learner != nil && r.learner.Link() == link
}

// backup is the replica as its learner sees it.
type backup struct{ *Replica }

func (b backup) UpToDate(horizon wire.Zxid) {
	b.log.Info("Synchronised", "mode", string(b.learner.Mode()), "zxid", b.node.History.Last().String())
	b.elected(b.learner.Epoch())
	b.checkHold()
	b.service, b.hold.horizon = resuming, horizon
}

func (b backup) Touches(dst []byte) []byte {
	b.clients.collectTouches(b.node.Now, func(t wire.Touch) { dst = t.Append(dst) })
	return dst
}

func (b backup) Invalid(id wire.SessionID) {
	if c := b.clients.bySession[id]; c != nil && !c.attached {
		b.refuseSession(c)
	}
}
