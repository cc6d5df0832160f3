package store

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash"
	"hash/adler32"
	"io"
	"sync"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

const (
	snapshotHeader    = "ZKSN\x00\x00\x00\x02\xff\xff\xff\xff\xff\xff\xff\xff"
	snapshotMagicSize = 8
	snapshotSealSize  = 13
	digestVersion     = 2
	digestSize        = 20
	maxTrailerSize    = 256
	streamBufferSize  = 64 << 10
)

// Snapshot is the committed state at one zxid.
type Snapshot interface {
	// Zxid is the last transaction that the state reflects.
	Zxid() wire.Zxid
	// WriteBody writes sessions, ACLs and nodes, and returns the tree's digest. The writer is buffered.
	WriteBody(w io.Writer) (digest uint64, err error)
}

var (
	writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, streamBufferSize) }}
	readBuffers  = sync.Pool{New: func() any { return new([streamBufferSize]byte) }}
)

// WriteSnapshot writes s as an uncompressed snapshot file of Apache's.
func WriteSnapshot(w io.Writer, s Snapshot) error { return writeSnapshot(w, s, true) }

func writeSnapshot(w io.Writer, s Snapshot, trailers bool) error {
	sum := adler32.New()
	buffered := writeBuffers.Get().(*bufio.Writer)
	buffered.Reset(io.MultiWriter(sum, w))
	defer func() {
		buffered.Reset(nil)
		writeBuffers.Put(buffered)
	}()
	_, _ = buffered.WriteString(snapshotHeader) // Flush reports any failure.
	digest, err := s.WriteBody(buffered)
	if err = errors.Join(err, buffered.Flush()); err != nil {
		return err
	}
	end := appendSealed(nil, nil, sum)
	if trailers {
		zxid := wire.AppendInt64(nil, s.Zxid())
		end = appendSealed(end, wire.AppendInt64(wire.AppendInt32(zxid, int32(digestVersion)), int64(digest)), sum)
		end = appendSealed(end, zxid, sum)
	}
	_, err = w.Write(end)
	return err
}

// appendSealed appends a section and Apache's seal, the checksum of everything so far, and adds both to that checksum.
func appendSealed(dst, section []byte, sum hash.Hash32) []byte {
	_, _ = sum.Write(section)
	dst = wire.AppendString(wire.AppendInt64(append(dst, section...), int64(sum.Sum32())), "/")
	_, _ = sum.Write(dst[len(dst)-snapshotSealSize:])
	return dst
}

// ReadSnapshot checks an uncompressed snapshot file, and has restore read exactly its body.
// It returns the last zxid that the snapshot may reflect, or NoZxid if the file does not say.
func ReadSnapshot(r io.Reader, restore func(body io.Reader) error) (wire.Zxid, error) {
	buffer := readBuffers.Get().(*[streamBufferSize]byte)
	defer readBuffers.Put(buffer)
	in := &summingReader{source: r, buffer: buffer[:0], sum: adler32.New()}
	var header [len(snapshotHeader)]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return wire.NoZxid, fmt.Errorf("read the header: %w", err)
	}
	if string(header[:snapshotMagicSize]) != snapshotHeader[:snapshotMagicSize] {
		return wire.NoZxid, errors.New("it does not start as a snapshot does")
	}
	if err := restore(in); err != nil {
		return wire.NoZxid, err
	}
	_, _ = in.sum.Write(in.buffer[:in.used])
	end, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(in.buffer[in.used:]), r), maxTrailerSize))
	if err != nil {
		return wire.NoZxid, err
	}
	end, ok := bytes.CutPrefix(end, appendSealed(nil, nil, in.sum))
	if !ok {
		return wire.NoZxid, errors.New("its checksum is wrong or missing")
	}
	return trailerZxid(end, in.sum), nil
}

// trailerZxid reads what follows the first seal. Both trailers are optional and untagged, and both start with a zxid.
func trailerZxid(end []byte, sum hash.Hash32) wire.Zxid {
	size := digestSize
	if len(end) < digestSize+snapshotSealSize {
		size = 8
	}
	if len(end) < size || !bytes.HasPrefix(end, appendSealed(nil, end[:size], sum)) {
		return wire.NoZxid
	}
	d := wire.NewDecoder(end)
	return wire.Zxid(d.Int64())
}

// A summingReader buffers a stream, and adds each buffer to a checksum once all of it has been read.
type summingReader struct {
	source io.Reader
	buffer []byte
	used   int
	sum    hash.Hash32
}

func (r *summingReader) Read(p []byte) (int, error) {
	if r.used == len(r.buffer) && len(p) > 0 {
		_, _ = r.sum.Write(r.buffer)
		n, err := io.ReadAtLeast(r.source, r.buffer[:cap(r.buffer)], 1)
		if r.buffer, r.used = r.buffer[:n], 0; err != nil {
			return 0, err
		}
	}
	n := copy(p, r.buffer[r.used:])
	r.used += n
	return n, nil
}

// endsInSeal reports whether a stream's last bytes seal all before them, which needs no knowledge of the body.
func endsInSeal(r io.Reader) bool {
	in, sum := bufio.NewReader(r), adler32.New()
	for {
		b, err := in.Peek(in.Size())
		n := max(0, len(b)-snapshotSealSize)
		_, _ = sum.Write(b[:n])
		if err != nil {
			return errors.Is(err, io.EOF) && bytes.Equal(b[n:], appendSealed(nil, nil, sum))
		}
		_, _ = in.Discard(n)
	}
}
