package replica

// LimitWatches spares a test from filling the real bound.
func (r *Replica) LimitWatches(bytes int64) { r.clients.maxWatches = bytes }
