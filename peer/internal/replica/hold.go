package replica

import (
	"errors"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// service is what the member does for its clients.
type service int

const (
	closed service = iota
	// held keeps connections open through an election, and answers nothing.
	held
	// resuming has a leader again, and is applying the history in which held writes may be.
	resuming
	serving
	readOnly
)

const (
	// holdShare is the part of its session's timeout for which a connection is held. That leaves the client time to move.
	holdShare = 6
	// readOnlyDelay is the least that Apache waits for a leader before it serves reads alone.
	readOnlyDelay = 2 * time.Second
)

var errUncertain = errors.New("the member cannot tell what the client missed during the election")

// hold is the state of an election that clients are not to notice.
type hold struct {
	since time.Duration
	// epoch is the last in which the member served.
	epoch wire.Epoch
	// horizon is the zxid by which every held write has either been applied, or never will be.
	horizon wire.Zxid
}

// suspendService holds the connections if the lost leader was a zkpeer, since only those log a session's moves.
func (r *Replica) suspendService(canHold bool, cause error) {
	if !canHold {
		r.closeClients(cause)
		return
	}
	if r.service != resuming {
		r.hold.since = r.node.Now
	}
	r.service, r.hold.epoch = held, r.node.CurrentEpoch
}

// checkHold closes the connections unless they can go on under the leader whose history the member now has.
// It comes before any of that history is applied.
func (r *Replica) checkHold() {
	if r.service != held || r.node.NativeAfter > r.hold.epoch {
		r.closeClients(errUncertain)
		r.hold.since = r.node.Now
	}
}

func (r *Replica) resumeIfCaughtUp() {
	if r.service == resuming && r.learner.Err() == nil && r.node.History.Applied() >= r.hold.horizon {
		r.resumeService()
	}
}

// resumeService forwards again each held write that was not in the history. None of those can commit now.
func (r *Replica) resumeService() {
	if r.primary != nil && !r.cfg.LeaderServes && len(r.node.Membership.Voters()) > 1 {
		r.closeClients(errNotServing)
		return
	}
	r.service = serving
	r.showConfig()
	for _, c := range slices.Backward(r.clients.all) {
		c.forwarded, c.heardAt = c.head, r.node.Now
		r.forward(c)
		r.drain(c)
	}
}

func (r *Replica) maybeServeReadOnly() {
	leaderless := r.primary == nil && r.learner == nil && !r.stopping
	if !r.cfg.ReadOnlyMode || !leaderless || r.service == readOnly || r.node.Empty ||
		r.node.Now-r.seeking.since < max(readOnlyDelay, r.cfg.TickTime) {
		return
	}
	r.closeClients(errNotServing)
	r.node.ApplyThrough(r.loadedThrough) // Most of the log's end is committed, and Apache shows all of it too.
	r.service = readOnly
	r.showConfig()
	r.log.Info("Serving read-only clients until there is a leader")
}
