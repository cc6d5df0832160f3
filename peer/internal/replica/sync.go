package replica

import "github.com/zkensemble/zkensemble/peer/internal/wire"

// Sync calls done once every write that was acknowledged before this call has been applied here.
// The member must be serving. If it loses its leader first, done is never called.
func (r *Replica) Sync(done func()) {
	r.sync(wire.Write{Request: wire.Request{Op: wire.OpSync, Body: wire.AppendString(nil, "/")}}, done)
}

func (r *Replica) sync(w wire.Write, done func()) {
	if r.learner != nil {
		r.learner.Sync(w, done)
	} else if r.primary.leader.Proposing() {
		r.primary.leader.Confirm(done)
	}
}
