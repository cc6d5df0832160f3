package store

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io/fs"
	"strconv"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
)

const numberFileSize = 64

// A numberFile holds a number in decimal on its first line, which is all that Apache reads.
//
// Ours go on with a line of spaces and tabs that spells the number's checksum, so that whatever reads the file as a
// number still can. They have a fixed size within one sector, so an overwrite is atomic, and costs far less than a rename.
type numberFile[T ~int64] struct {
	path   string
	value  T
	exists bool
	ours   bool
}

func encodeNumber(n int64) []byte {
	text := strconv.AppendInt(make([]byte, 0, numberFileSize), n, 10)
	sum := crc32.Checksum(text, castagnoli)
	for text = append(text, '\n'); len(text) < numberFileSize-1; sum >>= 1 {
		text = append(text, " \t"[sum&1])
	}
	return append(text, '\n')
}

func (f *numberFile[T]) load(l *layout, name string) error {
	f.path = l.path(name)
	text, err := vfs.ReadFile(l.fs, f.path, vfs.SectorSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	n, err := strconv.ParseUint(string(bytes.TrimSpace(text)), 10, 63)
	if err != nil {
		return damaged(f.path, "%.20q is not a number", text)
	}
	f.value, f.exists, f.ours = T(n), true, len(text) == numberFileSize
	if f.ours && !bytes.Equal(text, encodeNumber(int64(n))) {
		return damaged(f.path, "%d does not match the checksum that follows it", n)
	}
	return nil
}

// foreign reports that Apache, or a person, wrote the file last.
func (f *numberFile[T]) foreign() bool { return f.exists && !f.ours }

// set makes n the file's durable value.
func (f *numberFile[T]) set(l *layout, n T) error {
	if f.ours && f.value == n {
		return nil
	}
	return f.write(l, n)
}

func (f *numberFile[T]) write(l *layout, n T) error {
	inPlace := f.ours
	f.value, f.exists, f.ours = n, true, true
	if !inPlace {
		return l.replace(f.path, encodeNumber(int64(n)))
	}
	file, err := l.fs.Edit(f.path)
	if err != nil {
		return err
	}
	return vfs.WriteAndClose(file, encodeNumber(int64(n)), 0)
}
