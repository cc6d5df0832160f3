package vfs

import (
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Op is a kind of change to a file system.
type Op string

// The changes that a [Hook] hears of.
const (
	OpCreate   Op = "create"
	OpWrite    Op = "write"
	OpTruncate Op = "truncate"
	OpSync     Op = "sync"
	OpRename   Op = "rename"
	OpRemove   Op = "remove"
	OpMkdir    Op = "mkdir"
	OpSyncDir  Op = "syncdir"
)

// Hook is called before each change. If it returns an error, the change fails and has no effect.
// It must not call the file system.
type Hook func(op Op, path string) error

// Mem is a deterministic file system in memory, which remembers what has not been synced.
// Directories themselves are durable at once; the files in them are not.
type Mem struct {
	mu      sync.Mutex
	hook    Hook
	dirs    map[string]*memDir
	process int // counts kills, so that what a dead process had open stays dead
}

type memDir struct {
	live, durable map[string]*inode
	unsynced      []link
	locked        bool
}

// A link takes a name from a file, gives it one, or atomically does both.
type link struct {
	from, to string
	file     *inode
}

func (l link) apply(names map[string]*inode) {
	if names[l.from] == l.file {
		delete(names, l.from)
	}
	if l.to != "" {
		names[l.to] = l.file
	}
}

func (d *memDir) change(l link) {
	l.apply(d.live)
	d.unsynced = append(d.unsynced, l)
}

// NewMem returns an empty file system.
func NewMem() *Mem { return &Mem{dirs: map[string]*memDir{}} }

// SetHook replaces the hook. It may be nil.
func (m *Mem) SetHook(h Hook) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hook = h
}

// Kill ends the process: its files close and its locks go. What it had not synced stays visible, and at risk.
func (m *Mem) Kill() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.process++
	for _, d := range m.dirs {
		d.locked = false
	}
}

// Crash cuts the power. Each sector, length and name that was not synced survives or not, as r decides.
func (m *Mem) Crash(r *rand.Rand) {
	m.Kill()
	m.mu.Lock()
	defer m.mu.Unlock()
	risks := [...]float64{0, 0.1, 0.5, 0.5, 0.9, 1}
	risk := risks[r.IntN(len(risks))]
	lost := func() bool { return r.Float64() < risk }
	for _, path := range slices.Sorted(maps.Keys(m.dirs)) {
		d := m.dirs[path]
		for _, l := range d.unsynced {
			if !lost() {
				l.apply(d.durable)
			}
		}
		d.live, d.unsynced = maps.Clone(d.durable), nil
		for _, name := range slices.Sorted(maps.Keys(d.live)) {
			d.live[name].crash(lost)
		}
	}
}

// Clone returns an independent copy of what is visible now, all of it durable.
func (m *Mem) Clone() *Mem {
	m.mu.Lock()
	defer m.mu.Unlock()
	clone := NewMem()
	for path, d := range m.dirs {
		names := make(map[string]*inode, len(d.live))
		for name, n := range d.live {
			names[name] = &inode{live: n.live.clone(), durable: n.live.clone()}
		}
		clone.dirs[path] = &memDir{live: names, durable: maps.Clone(names)}
	}
	return clone
}

// Files returns the path of every file, sorted.
func (m *Mem) Files() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var paths []string
	for path, d := range m.dirs {
		for name := range d.live {
			paths = append(paths, filepath.Join(path, name))
		}
	}
	slices.Sort(paths)
	return paths
}

// FlipBit damages a file, bypassing the hook. Bits are numbered from the start of the file.
func (m *Mem) FlipBit(path string, bit int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, n, err := m.file(path)
	if err != nil {
		return err
	}
	n.live.flip(bit)
	n.durable.flip(bit)
	return nil
}

func (m *Mem) allow(op Op, path string) error {
	if m.hook != nil {
		if err := m.hook(op, path); err != nil {
			return &fs.PathError{Op: string(op), Path: path, Err: err}
		}
	}
	return nil
}

func (m *Mem) dir(path string) (*memDir, error) {
	if d := m.dirs[filepath.Clean(path)]; d != nil {
		return d, nil
	}
	return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
}

func (m *Mem) file(path string) (*memDir, *inode, error) {
	if d := m.dirs[filepath.Dir(path)]; d != nil {
		if n := d.live[filepath.Base(path)]; n != nil {
			return d, n, nil
		}
	}
	return nil, nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
}

// Create implements [FS].
func (m *Mem) Create(path string) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	d, err := m.dir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	if err := m.allow(OpCreate, path); err != nil {
		return nil, err
	}
	n := d.live[filepath.Base(path)]
	if n == nil {
		n = &inode{}
		d.change(link{to: filepath.Base(path), file: n})
	} else {
		n.change(edit{resize: true})
	}
	return &memFile{fs: m, inode: n, path: path, process: m.process, writable: true}, nil
}

// CreateLog implements [FS].
func (m *Mem) CreateLog(path string) (File, error) { return m.Create(path) }

// Open implements [FS].
func (m *Mem) Open(path string) (File, error) { return m.open(path, false) }

// Edit implements [FS].
func (m *Mem) Edit(path string) (File, error) { return m.open(path, true) }

func (m *Mem) open(path string, writable bool) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, n, err := m.file(path)
	if err != nil {
		return nil, err
	}
	return &memFile{fs: m, inode: n, path: path, process: m.process, writable: writable}, nil
}

// Rename implements [FS].
func (m *Mem) Rename(from, to string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	from, to = filepath.Clean(from), filepath.Clean(to)
	if filepath.Dir(from) != filepath.Dir(to) || m.dirs[to] != nil {
		return &fs.PathError{Op: string(OpRename), Path: to, Err: fs.ErrInvalid}
	}
	if m.dirs[from] == nil {
		return m.relink(OpRename, from, filepath.Base(to))
	}
	if err := m.allow(OpRename, from); err != nil {
		return err
	}
	for path, d := range maps.Clone(m.dirs) {
		if rest, ok := strings.CutPrefix(path+"/", from+"/"); ok {
			delete(m.dirs, path)
			m.dirs[filepath.Join(to, rest)] = d
		}
	}
	return nil
}

// Remove implements [FS].
func (m *Mem) Remove(path string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.relink(OpRemove, path, "")
}

func (m *Mem) relink(op Op, path, newName string) error {
	d, n, err := m.file(path)
	if err != nil {
		return err
	}
	if err := m.allow(op, path); err != nil {
		return err
	}
	d.change(link{from: filepath.Base(path), to: newName, file: n})
	return nil
}

// List implements [FS].
func (m *Mem) List(dir string) ([]Entry, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	d, err := m.dir(dir)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(d.live)+1)
	for name := range d.live {
		entries = append(entries, Entry{Name: name})
	}
	for path, child := range m.dirs {
		if child != d && m.dirs[filepath.Dir(path)] == d {
			entries = append(entries, Entry{Name: filepath.Base(path), IsDir: true})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// MkdirAll implements [FS].
func (m *Mem) MkdirAll(dir string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	dir = filepath.Clean(dir)
	if m.dirs[dir] != nil {
		return nil
	}
	if err := m.allow(OpMkdir, dir); err != nil {
		return err
	}
	for ; m.dirs[dir] == nil; dir = filepath.Dir(dir) {
		m.dirs[dir] = &memDir{live: map[string]*inode{}, durable: map[string]*inode{}}
	}
	return nil
}

// SyncDir implements [FS].
func (m *Mem) SyncDir(dir string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	d, err := m.dir(dir)
	if err != nil {
		return err
	}
	if err := m.allow(OpSyncDir, dir); err != nil {
		return err
	}
	for _, l := range d.unsynced {
		l.apply(d.durable)
	}
	d.unsynced = nil
	return nil
}

// SameDir implements [FS].
func (m *Mem) SameDir(a, b string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	d := m.dirs[filepath.Clean(a)]
	return d != nil && d == m.dirs[filepath.Clean(b)]
}

// Lock implements [FS].
func (m *Mem) Lock(dir string) (io.Closer, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	d, err := m.dir(dir)
	if err != nil {
		return nil, err
	}
	if d.locked {
		return nil, &fs.PathError{Op: "lock", Path: dir, Err: ErrLocked}
	}
	d.locked = true
	return &memLock{fs: m, dir: d, process: m.process}, nil
}

type memLock struct {
	fs      *Mem
	dir     *memDir
	process int
}

func (l *memLock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	if l.process == l.fs.process {
		l.dir.locked, l.process = false, closed
	}
	return nil
}
