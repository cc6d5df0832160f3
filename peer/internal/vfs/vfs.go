// Package vfs is the little of a file system that a member needs: [OS] is the real one, and [Mem] one that can lose power.
package vfs

import (
	"errors"
	"io"
)

// SectorSize is the unit that a disk writes whole or not at all.
const SectorSize = 512

// ErrLocked means that someone else holds a directory's lock.
var ErrLocked = errors.New("in use by another process")

// FS is a file system. It is safe for concurrent use. What is missing is reported as [io/fs.ErrNotExist].
// A file's contents are durable after [File.Sync], and its name after SyncDir.
type FS interface {
	// Create makes an empty file, or empties the one that is there.
	Create(path string) (File, error)
	// CreateLog is Create for a file that is not read, and is synced often.
	// Each write must begin within the last, or at its end, and must not end before it.
	CreateLog(path string) (File, error)
	// Open opens a file for reading and syncing.
	Open(path string) (File, error)
	// Edit opens an existing file for reading and writing.
	Edit(path string) (File, error)
	// Rename atomically gives a file or directory another name in the same directory, replacing a file of that name.
	Rename(from, to string) error
	// Remove deletes a file.
	Remove(path string) error
	// List returns a directory's entries, sorted by name.
	List(dir string) ([]Entry, error)
	// MkdirAll durably makes a directory and its missing ancestors.
	MkdirAll(dir string) error
	// SyncDir makes a directory's entries durable.
	SyncDir(dir string) error
	// SameDir reports whether two paths lead to one existing directory.
	SameDir(a, b string) bool
	// Lock claims a directory, without changing it, until the result is closed or the process ends.
	Lock(dir string) (io.Closer, error)
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Size returns the file's length.
	Size() (int64, error)
	// Truncate sets the file's length. Growth reads as zeros and takes no room.
	Truncate(size int64) error
	// Sync makes the file's contents and length durable.
	Sync() error
}

// Entry is a name in a directory.
type Entry struct {
	Name  string
	IsDir bool
}

// ReadFile returns at most the first limit bytes of a file.
func ReadFile(fs FS, path string, limit int64) ([]byte, error) {
	f, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.NewSectionReader(f, 0, limit))
	return data, errors.Join(err, f.Close())
}

// WriteFile creates a file and syncs its contents, but not its name.
func WriteFile(fs FS, path string, data []byte) error {
	f, err := fs.Create(path)
	if err != nil {
		return err
	}
	return WriteAndClose(f, data, 0)
}

// WriteAndClose writes data at an offset, syncs f, and closes it whatever happens.
func WriteAndClose(f File, data []byte, offset int64) error {
	_, err := f.WriteAt(data, offset)
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
