// Package arena keeps many short-lived byte strings in few allocations.
package arena

const (
	smallestChunk = 1 << 10
	largestChunk  = 64 << 10
)

// Arena carves copies out of shared chunks. The collector frees a chunk once none of its copies is in use,
// so it suits strings that die in about the order they were made. The zero value is ready to use.
type Arena struct {
	chunk []byte
}

// Copy returns a copy of b that is never overwritten.
func (a *Arena) Copy(b []byte) []byte {
	if len(b) > largestChunk/8 {
		return append([]byte(nil), b...)
	}
	if len(b) > cap(a.chunk)-len(a.chunk) {
		a.chunk = make([]byte, 0, min(max(2*cap(a.chunk), smallestChunk, len(b)), largestChunk))
	}
	start := len(a.chunk)
	a.chunk = append(a.chunk, b...)
	return a.chunk[start:len(a.chunk):len(a.chunk)]
}
