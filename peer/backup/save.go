package backup

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/store"
)

const askTimeout = 3 * time.Second

// Options describe one backup.
type Options struct {
	// Members are those that may be asked for it.
	Members []adminapi.Client
	// Series begins the file's name. Backups of other series are never deleted.
	Series string
	// Keep, unless zero, is how many backups of the series are left afterwards.
	Keep int
	Now  time.Time
	// Progress, if set, is written each byte that comes from the member.
	Progress io.Writer
}

// Save stores a snapshot that holds every write acknowledged before the call, reads it back, and only then deletes old ones.
// It spares the leader, unless no other member serves.
func Save(ctx context.Context, to Place, o Options) (adminapi.Saved, error) {
	if !seriesName.MatchString(o.Series) || o.Keep < 0 {
		return adminapi.Saved{}, fmt.Errorf("the series %q must be letters, digits, dots, hyphens and underscores, and the number to keep not negative", o.Series)
	}
	snapshot, zxid, err := openSnapshot(ctx, o.Members)
	if err != nil {
		return adminapi.Saved{}, err
	}
	defer snapshot.Close()
	var plain io.Reader = snapshot
	if o.Progress != nil {
		plain = io.TeeReader(plain, o.Progress)
	}
	name := nameOf(o.Series, o.Now, zxid)
	sent, err := upload(ctx, to, name, plain)
	if err != nil {
		return adminapi.Saved{}, err
	}
	saved := adminapi.Saved{File: name, Zxid: zxid, Size: sent.size, SHA256: sent.String()}
	if err := readBack(ctx, to, saved); err != nil {
		return adminapi.Saved{}, errors.Join(err, to.Delete(ctx, name))
	}
	if o.Keep > 0 {
		if err := prune(ctx, to, o.Series, name, o.Keep); err != nil {
			saved.Warnings = []string{fmt.Sprintf("old backups remain: %.500s", err)}
		}
	}
	return saved, nil
}

func openSnapshot(ctx context.Context, members []adminapi.Client) (io.ReadCloser, adminapi.Zxid, error) {
	statuses, errs := make([]adminapi.Status, len(members)), make([]error, len(members))
	brief, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var asking sync.WaitGroup
	for i, m := range members {
		asking.Go(func() {
			if statuses[i], errs[i] = m.Status(brief); errs[i] == nil && statuses[i].State != adminapi.Serving {
				errs[i] = fmt.Errorf("%s is %s", m.URL, statuses[i].State)
			}
		})
	}
	asking.Wait()
	for _, leader := range []bool{false, true} {
		for i, m := range members {
			if errs[i] != nil || (statuses[i].Role == adminapi.Leader) != leader {
				continue
			}
			snapshot, zxid, err := m.Snapshot(ctx)
			if errs[i] = err; err == nil {
				return snapshot, zxid, nil
			}
		}
	}
	return nil, 0, errors.Join(slices.Insert(errs, 0, errors.New("no member gave a snapshot"))...)
}

// upload ends the place's input with an error unless the snapshot is whole, so that part of one is never stored.
func upload(ctx context.Context, to Place, name string, plain io.Reader) (*tally, error) {
	sent := newTally()
	stored, compressed := io.Pipe()
	defer stored.Close()
	go func() {
		zipped := gzip.NewWriter(io.MultiWriter(sent, compressed))
		if err := store.CheckSeal(io.TeeReader(plain, zipped)); err != nil {
			// Not wrapped, since an uploader takes an unexpected EOF for the end of its last part.
			compressed.CloseWithError(errors.New("the member's snapshot broke off: " + err.Error()))
		} else {
			compressed.CloseWithError(zipped.Close())
		}
	}()
	return sent, to.Put(ctx, name, stored)
}

func readBack(ctx context.Context, from Place, saved adminapi.Saved) error {
	r, err := from.Get(ctx, saved.File)
	if err != nil {
		return err
	}
	defer r.Close()
	got := newTally()
	if _, err := io.Copy(got, r); err != nil {
		return fmt.Errorf("read %s back: %w", saved.File, err)
	}
	if got.String() != saved.SHA256 {
		return fmt.Errorf("%s does not read back as it was written", saved.File)
	}
	return nil
}

// tally is the size and SHA-256 of what has been written to it.
type tally struct {
	sum  hash.Hash
	size int64
}

func newTally() *tally { return &tally{sum: sha256.New()} }

func (t *tally) Write(p []byte) (int, error) {
	t.size += int64(len(p))
	return t.sum.Write(p)
}

func (t *tally) String() string { return hex.EncodeToString(t.sum.Sum(nil)) }
