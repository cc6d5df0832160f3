package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync/atomic"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// ErrDamaged means that the files no longer hold all that this member may have acknowledged.
// The member can start afresh after [SetAside], provided that the others hold a quorum.
var ErrDamaged = errors.New("damaged")

var errNoBase = errors.New("an empty member needs a snapshot before anything else")

const (
	defaultRetain = 3
	defaultMaxTxn = 2 << 20
)

// Options says where and how to keep the files.
type Options struct {
	// DataDir holds snapshots and epochs. LogDir holds the logs, and defaults to DataDir.
	DataDir, LogDir string
	// Retain is how many snapshots Purge keeps. The default is three.
	Retain int
	// Compression applies to new snapshots.
	Compression Compression
	// NoSync is forceSync=no: Sync writes the log and does not wait for the disk.
	NoSync bool
	// TrustEmpty is snapshot.trust.empty: logs without a snapshot are replayed over an empty tree.
	TrustEmpty bool
	// NoDigest is digest.enabled=false. With that setting Apache 3.9 cannot load a snapshot that has a digest.
	NoDigest bool
	// MaxTxn is the most memory that a record's length can claim before its checksum has been verified.
	MaxTxn int
	// EnsembleID, which may be empty, and this member's ID are stamped on the directories at first use.
	EnsembleID string
	ID         quorum.ServerID
	// Standalone leaves the directories unstamped, for whichever member the server may become.
	Standalone bool
}

// Store is one member's files. Its methods are for one goroutine, except that a second may call SaveSnapshot and Purge
// at any time but during Install and Close.
//
// A failure is final, because the kernel may have dropped the unwritten pages: every later call returns the same error.
type Store struct {
	*layout
	options Options
	failure atomic.Pointer[error]

	log      logWriter
	last     wire.Zxid    // the end of the history, synced or not; NoZxid until there is a base
	snapshot atomic.Int64 // the zxid of the newest snapshot
	empty    bool

	accepted, current numberFile[wire.Epoch]
	floor             numberFile[wire.Zxid]
}

func (s *Store) err() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *Store) fail(err error) error {
	s.failure.CompareAndSwap(nil, &err)
	return err
}

// do runs steps in turn, unless the store has failed or until it does.
func (s *Store) do(all ...func() error) error {
	if err := s.err(); err != nil {
		return err
	}
	if err := steps(all...); err != nil {
		return s.fail(err)
	}
	return nil
}

// Append adds the next transaction to the log, without waiting for the disk. It does not keep txn.
func (s *Store) Append(txn wire.Txn) error {
	return s.do(func() error {
		switch {
		case s.last == wire.NoZxid:
			return errNoBase
		case !txn.Zxid().Follows(s.last):
			return fmt.Errorf("transaction %v cannot follow %v in the log", txn.Zxid(), s.last)
		case s.log.file == nil:
			if err := s.log.begin(s.last, txn.Zxid()); err != nil {
				return err
			}
		}
		s.last = txn.Zxid()
		return s.log.append(txn)
	})
}

// Sync makes every appended transaction durable.
func (s *Store) Sync() error { return s.do(s.syncLog) }

func (s *Store) syncLog() error {
	first, err := s.log.sync()
	if err != nil || !first {
		return err
	}
	return s.floor.set(s.layout, s.log.first)
}

// Roll syncs the log and closes it, so that the next transaction starts a new file.
// It raises the floor, since the snapshot that comes next may stop short of what the log holds.
func (s *Store) Roll() error {
	return s.do(s.syncLog, s.log.close, func() error {
		if s.empty {
			return nil
		}
		return s.floor.set(s.layout, s.last)
	})
}

// SetAcceptedEpoch durably records a promise to follow no leader of an earlier epoch.
func (s *Store) SetAcceptedEpoch(e wire.Epoch) error {
	return s.do(func() error { return s.accepted.set(s.layout, e) })
}

// SetCurrentEpoch makes the history durable, and then records that it is that of epoch e's leader.
// An empty member stops being one.
func (s *Store) SetCurrentEpoch(e wire.Epoch) error {
	return s.do(s.syncLog, func() error {
		if s.last == wire.NoZxid {
			return errNoBase
		}
		return s.accepted.set(s.layout, max(e, s.accepted.value))
	}, func() error {
		return s.current.set(s.layout, e)
	}, func() error {
		if !s.empty {
			return nil
		}
		s.empty = false
		return steps(func() error { return s.remove(s.path(emptyName)) }, s.removeInitialize)
	})
}

// removeInitialize uses up Apache's marker, which must not let this member found a second ensemble after a wipe.
func (s *Store) removeInitialize() error {
	return each(s.roots, func(root string) error { return s.remove(filepath.Join(root, initializeName)) })
}

// Close syncs the log and gives up the directories. After a failure it only does the latter, and returns that failure.
func (s *Store) Close() error {
	err := s.Roll()
	_ = s.fail(fs.ErrClosed)
	return errors.Join(err, s.log.close(), s.release())
}
