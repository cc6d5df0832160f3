package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Others get no access, since the files hold every node whatever its ACL.
// The group may write, since a platform may run the next process under another user of that group.
const (
	fileMode = 0o660
	dirMode  = 0o770
)

// OS is the operating system's file system.
type OS struct{}

type osFile struct{ *os.File }

func openFile(path string, flag int) (File, error) {
	f, err := os.OpenFile(filepath.Clean(path), flag, fileMode)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

// Create implements [FS].
func (OS) Create(path string) (File, error) { return openFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC) }

// Open implements [FS].
func (OS) Open(path string) (File, error) { return openFile(path, os.O_RDONLY) }

// Edit implements [FS].
func (OS) Edit(path string) (File, error) { return openFile(path, os.O_RDWR) }

// Rename implements [FS].
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements [FS].
func (OS) Remove(path string) error { return os.Remove(path) }

// List implements [FS].
func (OS) List(dir string) ([]Entry, error) {
	found, err := os.ReadDir(dir)
	entries := make([]Entry, len(found))
	for i, e := range found {
		entries[i] = Entry{Name: e.Name(), IsDir: e.IsDir()}
	}
	return entries, err
}

// MkdirAll implements [FS].
func (o OS) MkdirAll(dir string) error {
	parent := filepath.Dir(filepath.Clean(dir))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := o.MkdirAll(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	return o.SyncDir(parent)
}

// SyncDir implements [FS].
func (OS) SyncDir(dir string) error {
	d, err := os.Open(filepath.Clean(dir))
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// SameDir implements [FS].
func (OS) SameDir(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Lock implements [FS].
func (OS) Lock(dir string) (io.Closer, error) {
	d, err := os.Open(filepath.Clean(dir))
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(d.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		return d, nil
	}
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrLocked
	}
	return nil, errors.Join(&fs.PathError{Op: "lock", Path: dir, Err: err}, d.Close())
}

func (f osFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }
