package vfs

import (
	"fmt"
	"os"
	"unsafe"
)

// zeroAhead is how far a small append fills the file with zeros. The syncs that follow then allocate nothing,
// and so have no metadata to write.
const zeroAhead = 128 << 10

// block is an alignment that direct I/O accepts everywhere.
var block = max(4096, int64(os.Getpagesize()))

// osLog writes whole blocks past the page cache. That takes a fifth of the CPU, and keeps a log that is read only
// at start-up from counting as a container's memory.
type osLog struct {
	osFile
	// tail is what has been written from the block at start on. It is aligned in memory.
	tail  []byte
	start int64
	// filled is where the file's allocated blocks end.
	filled int64
}

// CreateLog implements [FS].
func (o OS) CreateLog(path string) (File, error) {
	f, err := o.Create(path)
	if err != nil {
		return nil, err
	}
	log := &osLog{osFile: f.(osFile)}
	bypassCache(log.File)
	return log, nil
}

func (f *osLog) WriteAt(p []byte, offset int64) (int, error) {
	if offset < f.start || offset > f.start+int64(len(f.tail)) {
		return 0, fmt.Errorf("write %s: offset %d is not at the end of the log", f.Name(), offset)
	}
	from, end := offset/block*block, offset+int64(len(p))
	padded := roundUp(end, block)
	if padded > f.filled && len(p) < zeroAhead/2 {
		padded = roundUp(end, zeroAhead)
	}
	kept := f.tail[from-f.start : offset-f.start]
	if int64(cap(f.tail)) < padded-from {
		f.tail = aligned(roundUp(padded-from, zeroAhead))
	}
	f.tail, f.start = append(append(f.tail[:0], kept...), p...), from
	clear(f.tail[len(f.tail) : padded-from])
	if _, err := f.osFile.WriteAt(f.tail[:padded-from], from); err != nil {
		return 0, err
	}
	f.filled = max(f.filled, padded)
	return len(p), nil
}

func (f *osLog) Truncate(size int64) error {
	f.filled = min(f.filled, size)
	return f.osFile.Truncate(size)
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

func aligned(size int64) []byte {
	b := make([]byte, size+block)
	skip := -int64(uintptr(unsafe.Pointer(&b[0]))) & (block - 1)
	return b[skip : skip+size : skip+size]
}
