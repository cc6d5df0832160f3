// Package backup saves an ensemble's state to a directory or an S3 bucket, and finds it there again.
//
// A backup is one file, SERIES-TIME.snapshot.ZXID.gz. Under the name snapshot.ZXID.gz, it is a snapshot of Apache's.
package backup

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
)

// Place is a folder of files.
type Place interface {
	// Put stores all that r gives. Unless that ends without an error, no file of this name appears.
	Put(ctx context.Context, name string, r io.Reader) error
	// Get fails with [io/fs.ErrNotExist] if there is no such file.
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	List(ctx context.Context) ([]string, error)
	Delete(ctx context.Context, name string) error
}

// Open returns the place at s3://BUCKET/PREFIX, or at a directory's path.
func Open(location string) (Place, error) {
	if rest, is := strings.CutPrefix(location, s3Scheme); is {
		return openBucket(rest)
	}
	if strings.Contains(location, "://") {
		return nil, errors.New(location + " is neither a path nor s3://BUCKET/PREFIX")
	}
	return directory(filepath.Clean(location)), nil
}

type directory string

func (d directory) path(name string) string { return filepath.Join(string(d), name) }

func (d directory) Put(_ context.Context, name string, r io.Reader) error {
	if err := (vfs.OS{}).MkdirAll(string(d)); err != nil {
		return err
	}
	// Others get no access, since a backup holds every node whatever its ACL.
	file, err := renameio.NewPendingFile(d.path(name), renameio.WithTempDir(string(d)), renameio.WithPermissions(0o640))
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, r); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup(), vfs.OS{}.SyncDir(string(d)))
}

func (d directory) Get(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(d.path(name))
}

func (d directory) List(context.Context) (names []string, err error) {
	entries, err := os.ReadDir(string(d))
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, err
}

func (d directory) Delete(_ context.Context, name string) error { return os.Remove(d.path(name)) }
