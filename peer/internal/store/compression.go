package store

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Compression is a value of Apache's snapshot.compression.method, and the suffix of the files that use it.
type Compression string

// The methods.
const (
	Uncompressed Compression = ""
	Gzip         Compression = "gz"
	Snappy       Compression = "snappy"
)

// CompressionOf returns the method that a snapshot's name implies.
func CompressionOf(path string) Compression {
	if c := Compression(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))); c == Gzip || c == Snappy {
		return c
	}
	return Uncompressed
}

func (c Compression) suffix() string {
	if c == Uncompressed {
		return ""
	}
	return "." + string(c)
}

// compress calls write with a writer that compresses into w.
func (c Compression) compress(w io.Writer, write func(io.Writer) error) error {
	switch c {
	case Gzip:
		zipped := gzip.NewWriter(w)
		return errors.Join(write(zipped), zipped.Close())
	case Snappy:
		if _, err := io.WriteString(w, snappyHeader); err != nil {
			return err
		}
		return write(&snappyWriter{w: w})
	default:
		return write(w)
	}
}

// Decompress returns the plain bytes of a snapshot whose name need not say how it is compressed.
func Decompress(r io.Reader) (io.Reader, error) {
	in, method := bufio.NewReader(r), Uncompressed
	switch start, err := in.Peek(snappyMagicSize); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case strings.HasPrefix(string(start), "\x1f\x8b"):
		method = Gzip
	case string(start) == snappyHeader[:snappyMagicSize]:
		method = Snappy
	}
	return method.Decompress(in)
}

// Decompress returns the plain bytes of r.
func (c Compression) Decompress(r io.Reader) (io.Reader, error) {
	switch c {
	case Gzip:
		return gzip.NewReader(r)
	case Snappy:
		var header [len(snappyHeader)]byte
		if _, err := io.ReadFull(r, header[:]); err != nil || string(header[:snappyMagicSize]) != snappyHeader[:snappyMagicSize] {
			return nil, errors.Join(snappy.ErrCorrupt, err)
		}
		return &snappyReader{r: r}, nil
	default:
		return r, nil
	}
}

// Apache uses snappy-java's stream: a header, then blocks that each follow their length.
// The library's codec for it needs the whole stream in memory.
const (
	snappyHeader    = "\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01"
	snappyMagicSize = 8
	snappyBlockSize = 32 << 10
	maxSnappyBlock  = 1 << 20
)

type snappyWriter struct {
	w            io.Writer
	block, frame []byte
}

func (s *snappyWriter) Write(p []byte) (int, error) {
	for plain := range slices.Chunk(p, snappyBlockSize) {
		s.block = snappy.Encode(s.block[:cap(s.block)], plain)
		s.frame = wire.AppendString(s.frame[:0], s.block)
		if _, err := s.w.Write(s.frame); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

type snappyReader struct {
	r                    io.Reader
	block, plain, unread []byte
}

func (s *snappyReader) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		if err := s.readBlock(); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *snappyReader) readBlock() error {
	var length uint32
	if err := binary.Read(s.r, binary.BigEndian, &length); err != nil {
		return err
	}
	if length > maxSnappyBlock {
		return snappy.ErrTooLarge
	}
	s.block = slices.Grow(s.block[:0], int(length))[:length]
	if _, err := io.ReadFull(s.r, s.block); err != nil {
		return err
	}
	if n, err := snappy.DecodedLen(s.block); err != nil || n > maxSnappyBlock {
		return snappy.ErrCorrupt
	}
	var err error
	s.plain, err = snappy.Decode(s.plain[:cap(s.plain)], s.block)
	s.unread = s.plain
	return err
}
