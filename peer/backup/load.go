package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/zkensemble/zkensemble/peer/datadir"
)

// maxSuggested bounds the backups that an error names.
const maxSuggested = 5

// Source is something to restore.
type Source struct {
	// Location is a backup's path or s3:// URL, or a server's dataDir.
	Location string
	// LogDir is that server's dataLogDir, if it had one.
	LogDir string
	// SHA256, if set, must be the backup's.
	SHA256 string
	// Progress, if set, is written each byte of the backup.
	Progress io.Writer
}

// Load reads and verifies all of the source. If there is no such backup, the error names the newest beside it.
func (s Source) Load(ctx context.Context) (*datadir.Contents, error) {
	folder, name := path.Split(s.Location)
	if info, err := os.Stat(s.Location); err == nil && info.IsDir() || folder == s3Scheme {
		folder, name = s.Location, ""
	}
	switch isDataDir := datadir.IsDataDir(s.Location); {
	case isDataDir && s.SHA256 == "":
		return datadir.ReadDirs(datadir.Dirs{Data: s.Location, Log: s.LogDir})
	case isDataDir || s.LogDir != "":
		return nil, errors.New("a checksum goes with a backup, and a log directory with a directory that holds version-2")
	}
	place, err := Open(folder)
	if err != nil {
		return nil, err
	}
	if name == "" {
		return nil, suggest(ctx, place, fmt.Errorf("%s is neither a backup nor a directory that holds version-2", s.Location))
	}
	file, err := place.Get(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, suggest(ctx, place, err)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	got := newTally()
	in := io.TeeReader(file, got)
	if s.Progress != nil {
		in = io.TeeReader(in, s.Progress)
	}
	contents, err := datadir.ReadSnapshot(name, in)
	if err == nil && s.SHA256 != "" && !strings.EqualFold(s.SHA256, got.String()) {
		return nil, fmt.Errorf("the SHA-256 of %s is %v, not %s", name, got, s.SHA256)
	}
	return contents, err
}

func suggest(ctx context.Context, place Place, cause error) error {
	files, err := list(ctx, place)
	var names []string
	for _, f := range files {
		if !f.partial && len(names) < maxSuggested {
			names = append(names, f.name)
		}
	}
	if len(names) == 0 {
		return errors.Join(cause, err)
	}
	return fmt.Errorf("%w; the newest backups there are %s", cause, strings.Join(names, ", "))
}
