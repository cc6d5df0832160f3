package replica

import (
	"errors"
	"io"

	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Restore implements [store.Loader].
func (r *Replica) Restore(zxid wire.Zxid, body io.Reader) error {
	t, err := tree.Read(body, zxid)
	if err != nil {
		return err
	}
	r.replaceTree(t)
	r.node.History.Reset(zxid)
	return nil
}

// Replay implements [store.Loader]. Nothing on disk says how much of the log is committed, so its end is left unapplied,
// where a leader can cut it off. If a leader ever has to cut deeper, it sends a snapshot.
func (r *Replica) Replay(txn wire.Txn) error {
	h := r.node.History
	// A membership without a version was written by a person, and overrides the log's as it does in Apache.
	if r.node.Membership.Active.Version() != 0 {
		if err := r.node.Observe(txn); err != nil {
			return err
		}
	}
	h.Append(txn)
	for h.UnappliedBytes() > r.cfg.Window/4 && r.node.ApplyNext(txn.Zxid()) {
	}
	return r.err
}

// ShortenEpochs lets a test reach the end of the zxid counter.
func (r *Replica) ShortenEpochs(zxids uint32) { r.node.EpochLength = zxids }

// Start has the member look for a leader, once its history has been loaded.
func (r *Replica) Start(found store.Recovered) {
	n := &r.node
	n.AcceptedEpoch, n.CurrentEpoch, n.NativeAfter, n.Empty = found.AcceptedEpoch, found.CurrentEpoch, found.CurrentEpoch, found.Empty
	n.Journal.Recovered(n.History.Last())
	n.ApplyThrough(found.FuzzyUntil)
	r.loadedThrough = n.History.Last()
	r.mayFound = r.cfg.FoundEnsemble && !found.WasDamaged
	if found.Empty && found.Initialize {
		r.found()
	}
	r.seeking.begin(errors.New("the member started"), n.Now)
	r.announce()
}

func (r *Replica) found() {
	r.log.Info("Founding a new ensemble")
	r.replaceTree(tree.New())
	r.node.Found(r.state.Tree().View(), r.election.LatestEpoch())
}

func (r *Replica) replaceTree(t *tree.Tree) {
	r.state = state.New(t, r.cfg.StateOptions())
	r.checkpoint.txns, r.checkpoint.bytes = 0, 0
}
