package replica

// nodeOverhead is about what a node takes in a snapshot besides its path and data.
const nodeOverhead = 76

// checkpoint measures the log since the last snapshot.
type checkpoint struct {
	txns, bytes int64
	saving      bool
	// wanted is set when an operator has asked for a snapshot.
	wanted bool
}

// maybeCheckpoint takes a snapshot after about snapCount transactions, but not before the log has reached half the size
// of one: so the work of snapshots grows with the writes, whatever the size of the tree.
func (r *Replica) maybeCheckpoint() {
	c, count := &r.checkpoint, int64(r.cfg.SnapCount)
	if c.saving || r.service != serving { // Only a serving member knows that all it has applied is committed.
		return
	}
	t := r.state.Tree()
	// Members differ, so that they do not all write at once.
	due := c.txns > count-count/16*int64(r.node.ID&7) && 2*c.bytes >= t.ApproximateDataSize()+nodeOverhead*int64(t.NodeCount())
	if due || c.wanted || r.cfg.SnapSizeLimit > 0 && c.bytes >= r.cfg.SnapSizeLimit {
		*c = checkpoint{saving: true}
		r.node.Journal.Checkpoint(t.View())
	}
}

// RequestCheckpoint has a snapshot taken as soon as the member serves and no other is being saved.
func (r *Replica) RequestCheckpoint() { r.checkpoint.wanted = true }

// CheckpointDone says that the snapshot last given to the journal has been saved, or abandoned.
func (r *Replica) CheckpointDone() { r.checkpoint.saving = false }
