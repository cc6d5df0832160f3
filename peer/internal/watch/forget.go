package watch

import "slices"

// sweepShare is how many watches are dropped in one go. Dropping a million would stop the member for a second.
const sweepShare = 8192

// Forget ends all of w's watches. If they are many, most are left for [Table.Sweep] and later calls of [Table.Add]
// to drop, and w must not be used again.
func (w *Watcher[T]) Forget() {
	t := w.table
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !w.gone {
		w.gone, t.leaving, t.ceiling = true, append(t.leaving, w), t.bytes.Load()
		t.sweep(min(len(w.places), sweepShare))
	}
}

// Sweep drops some more of the watches that [Watcher.Forget] has left.
func (t *Table[T]) Sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sweep(sweepShare)
}

// Sweeping reports whether there are any. They still count, and meanwhile [Table.Bytes] stays within what it was then.
func (t *Table[T]) Sweeping() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.leaving) > 0
}

func (t *Table[T]) makeRoom() {
	for len(t.leaving) > 0 && t.bytes.Load() > t.ceiling {
		t.sweep(sweepShare)
	}
}

func (t *Table[T]) sweep(share int) {
	for last, w := range slices.Backward(t.leaving) {
		for p := range w.places { // Topics are independent, so the order leaves no trace.
			if share--; share < 0 {
				return
			}
			t.leave(w, p)
		}
		w.places, w.gone = nil, false
		t.leaving[last], t.leaving = nil, t.leaving[:last]
	}
}
