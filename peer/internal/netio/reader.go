// Package netio is what the client port and the members' ports have in common: listening, and reading in batches.
package netio

import "io"

const (
	firstBuffer = 1 << 10
	// roomyBuffer is as far as the buffer grows just to read more at a time.
	roomyBuffer = 128 << 10
)

// Reader shows all that has arrived at once, so that whole batches of messages can be decoded in place.
// Its buffer grows with the bytes that really come, never with what a length field claims.
type Reader struct {
	source     io.Reader
	buf        []byte
	start, end int
}

// NewReader reads from source.
func NewReader(source io.Reader) *Reader {
	return &Reader{source: source, buf: make([]byte, firstBuffer)}
}

// Bytes returns what has arrived and is not yet consumed. It is good until the next Fill or Read.
func (r *Reader) Bytes() []byte { return r.buf[r.start:r.end] }

// Consume drops the first n of [Reader.Bytes].
func (r *Reader) Consume(n int) { r.start += n }

// Fill waits until there are at least n bytes.
func (r *Reader) Fill(n int) error {
	for r.end-r.start < n {
		r.makeRoom(n)
		read, err := r.source.Read(r.buf[r.end:])
		if r.end += read; err != nil && r.end-r.start < n {
			return err
		}
	}
	return nil
}

func (r *Reader) makeRoom(need int) {
	unread, size := r.Bytes(), len(r.buf)
	switch {
	case len(unread) == size:
		size = min(4*size, max(need, roomyBuffer))
	case r.end == size && size < roomyBuffer:
		size = min(4*size, roomyBuffer) // The sender keeps it full.
	case size > roomyBuffer && need <= roomyBuffer && r.end <= roomyBuffer:
		size = roomyBuffer // The large messages have stopped.
	case r.start == 0:
		return
	}
	if size != len(r.buf) {
		r.buf = make([]byte, size)
	}
	r.start, r.end = 0, copy(r.buf, unread)
}

// Read consumes bytes into p, for what is not read as messages.
func (r *Reader) Read(p []byte) (int, error) {
	if err := r.Fill(1); err != nil {
		return 0, err
	}
	n := copy(p, r.Bytes())
	r.Consume(n)
	return n, nil
}
