package vfs

import (
	"io"
	"io/fs"
	"slices"
)

const (
	closed    = -1   // the process of a file or lock that is no longer open
	blockSize = 4096 // what a file system allocates
)

// contents is one version of a file. Bytes between len(data) and size are zeros that take no memory.
type contents struct {
	data []byte
	size int64
}

func (c *contents) clone() contents { return contents{slices.Clone(c.data), c.size} }

func (c *contents) store(p []byte, offset int64) {
	if missing := int(offset) + len(p) - len(c.data); missing > 0 {
		c.data = append(c.data, make([]byte, missing)...)
	}
	copy(c.data[offset:], p)
}

func (c *contents) resize(size int64) {
	c.data, c.size = c.data[:min(size, int64(len(c.data)))], size
}

func (c *contents) flip(bit int64) {
	if at := bit / 8; at < c.size {
		c.store(nil, at+1)
		c.data[at] ^= 1 << (bit % 8)
	}
}

// An edit writes data at an offset, or makes the offset the file's length.
type edit struct {
	offset int64
	data   []byte
	resize bool
}

func (e edit) end() int64 { return e.offset + int64(len(e.data)) }

func (e edit) apply(c *contents) {
	if e.resize {
		c.resize(e.offset)
		return
	}
	c.store(e.data, e.offset)
	c.size = max(c.size, e.end())
}

type inode struct {
	live, durable contents
	unsynced      []edit
}

func (n *inode) change(e edit) {
	e.apply(&n.live)
	n.unsynced = append(n.unsynced, e)
}

// crash leaves each sector, and the length, as it was at some moment since the last sync.
func (n *inode) crash(lost func() bool) {
	if len(n.unsynced) == 0 {
		return
	}
	const length = -1
	stuck := map[int64]bool{}
	reaches := func(sector int64) bool {
		stuck[sector] = stuck[sector] || lost()
		return !stuck[sector]
	}
	disk := &n.durable
	for _, e := range n.unsynced {
		switch {
		case e.resize && reaches(length):
			disk.resize(e.offset)
		case e.resize && e.offset%blockSize != 0 && e.offset < int64(len(disk.data)) && !lost():
			// Shortening a file also blanks the rest of its last block, which can reach the disk alone.
			clear(disk.data[e.offset:min(int64(len(disk.data)), (e.offset/blockSize+1)*blockSize)])
		case !e.resize && e.end() > disk.size && reaches(length):
			disk.size = e.end()
		}
		for at := e.offset; at < e.end(); {
			next := min(e.end(), (at/SectorSize+1)*SectorSize)
			if reaches(at / SectorSize) {
				disk.store(e.data[at-e.offset:next-e.offset], at)
			}
			at = next
		}
	}
	disk.resize(disk.size)
	n.live, n.unsynced = disk.clone(), nil
}

type memFile struct {
	fs       *Mem
	inode    *inode
	path     string
	process  int
	writable bool
}

func (f *memFile) alive() error {
	if f.process != f.fs.process {
		return &fs.PathError{Op: "use", Path: f.path, Err: fs.ErrClosed}
	}
	return nil
}

func (f *memFile) allow(op Op) error {
	if err := f.alive(); err != nil {
		return err
	}
	if !f.writable && op != OpSync {
		return &fs.PathError{Op: string(op), Path: f.path, Err: fs.ErrPermission}
	}
	return f.fs.allow(op, f.path)
}

func (f *memFile) ReadAt(p []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if err := f.alive(); err != nil {
		return 0, err
	}
	c := &f.inode.live
	n := int(max(0, min(int64(len(p)), c.size-offset)))
	stored := copy(p[:n], c.data[min(offset, int64(len(c.data))):])
	clear(p[stored:n])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *memFile) WriteAt(p []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if err := f.allow(OpWrite); err != nil {
		return 0, err
	}
	f.inode.change(edit{offset: offset, data: slices.Clone(p)})
	return len(p), nil
}

func (f *memFile) Size() (int64, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	return f.inode.live.size, f.alive()
}

func (f *memFile) Truncate(size int64) error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if err := f.allow(OpTruncate); err != nil {
		return err
	}
	f.inode.change(edit{offset: size, resize: true})
	return nil
}

func (f *memFile) Sync() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if err := f.allow(OpSync); err != nil {
		return err
	}
	for _, e := range f.inode.unsynced {
		e.apply(&f.inode.durable)
	}
	f.inode.unsynced = slices.Delete(f.inode.unsynced, 0, len(f.inode.unsynced))
	return nil
}

func (f *memFile) Close() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	err := f.alive()
	f.process = closed
	return err
}
