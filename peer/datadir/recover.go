package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// Recovery says which life of its ensemble a member belongs to. Each recovery from a lost quorum begins another,
// and members of different lives refuse each other as they would those of another ensemble.
type Recovery struct {
	// Count is how many recoveries there have been.
	Count int
	// Survivor is the member whose history the last one keeps, or nil if that member has been started already.
	Survivor *quorum.ServerID
}

const lifeMark = "#"

// Stamp returns the name that the members of this life use for their ensemble, on volumes and among themselves.
func (r Recovery) Stamp(ensemble string) string {
	if r.Count == 0 {
		return ensemble
	}
	return ensemble + lifeMark + strconv.Itoa(r.Count)
}

// countIn returns the life that a stamp names, if it is one of this ensemble's.
func countIn(stamp, ensemble string) (int, bool) {
	if stamp == ensemble {
		return 0, true
	}
	text, ours := strings.CutPrefix(stamp, ensemble+lifeMark)
	count, err := strconv.Atoi(text)
	return count, ours && err == nil
}

// Enter brings a member's files from an earlier life into this one, and updates cfg.Members to match. The survivor becomes
// the only voter. Any other member sets its files aside, and is empty. Files of this life, or of anyone else, are left alone.
//
// The stamp changes last. So after a crash all is done again, and after that, never.
func (r Recovery) Enter(cfg *zoocfg.Config, ensemble string, now time.Time, log logr.Logger) error {
	if r.Count == 0 {
		return nil
	}
	if ensemble == "" || !cfg.MembershipInDataDir {
		return errors.New("a recovery needs ensembleIdFile and membershipInDataDir=true")
	}
	dirs := Dirs{cfg.DataDir, cfg.DataLogDir}
	options := dirs.options()
	options.ID = cfg.Self.ID
	stamps, err := store.Stamps(vfs.OS{}, options)
	if err != nil || len(stamps) == 0 || stamps[0].Ensemble == r.Stamp(ensemble) || slices.ContainsFunc(stamps, func(s store.Stamp) bool {
		count, ours := countIn(s.Ensemble, ensemble)
		return !ours || count > r.Count || s.Member != cfg.Self.ID
	}) {
		return err
	}
	if r.Survivor != nil && *r.Survivor == cfg.Self.ID {
		cfg.Members, err = survive(dirs, cfg.Self, now, log)
	} else {
		cfg.Members, err = cfg.ListedMembers, standDown(options, log)
	}
	if err != nil {
		return fmt.Errorf("take part in recovery %d: %w", r.Count, err)
	}
	options.EnsembleID = r.Stamp(ensemble)
	return store.Restamp(vfs.OS{}, options)
}

func survive(dirs Dirs, self quorum.Member, now time.Time, log logr.Logger) (*quorum.Config, error) {
	c, _, err := load(dirs)
	if err != nil {
		return nil, err
	} else if c == nil {
		return nil, errors.New("this member is to be the survivor, but has no history")
	}
	if err := c.beginAnew(now); err != nil {
		return nil, err
	}
	log.Info("Recovering as the only voter, and ending every session", "zxid", c.tree.Zxid().String())
	if err := c.install(dirs, &self); err != nil {
		return nil, err
	}
	return soleVoter(self, c.accepted)
}

func standDown(options store.Options, log logr.Logger) error {
	moved, err := store.SetAside(vfs.OS{}, options)
	if err != nil {
		return err
	}
	log.Info("Set aside the files from before a recovery, and will sync from the other members", "movedTo", moved)
	if err := os.Remove(zoocfg.StoredMembershipPath(options.DataDir)); !errors.Is(err, fs.ErrNotExist) {
		return err // Restamp syncs the directory.
	}
	return nil
}
