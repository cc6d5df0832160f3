package zoocfg

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/peer/quorum"
)

// StoredMembershipPath is where membershipInDataDir keeps the membership, version included.
func StoredMembershipPath(dataDir string) string { return filepath.Join(dataDir, "membership") }

// StoredMembership returns that file.
func StoredMembership(dataDir string, members *quorum.Config) File {
	return File{StoredMembershipPath(dataDir), withChecksum(members.String() + "\n")}
}

func (l *loader) settleMembers() error {
	if err := l.readListedMembers(); err != nil {
		return err
	}
	if m := l.ListedMembers; m != nil && (len(m.Voters()) > 1 || !l.StandaloneEnabled) {
		l.Members = m
	}
	if err := l.readStoredMembers(); err != nil {
		return err
	}
	switch {
	case l.Members != nil:
		return l.checkLimits()
	case !l.StandaloneEnabled:
		return l.entries["standaloneEnabled"].errorf("at least one server.N line is needed")
	case l.ListedMembers != nil && len(l.ListedMembers.Members()) > 1:
		return fmt.Errorf("%s: one participant runs standalone and can have no observers; set standaloneEnabled=false", l.Path)
	}
	return nil
}

func (l *loader) checkLimits() error {
	for _, limit := range []struct {
		key   string
		ticks int
	}{{"initLimit", l.InitLimit}, {"syncLimit", l.SyncLimit}} {
		if !l.has(limit.key) {
			return fmt.Errorf("%s: %s is not set; an ensemble needs a line such as %[2]s=%d", l.Path, limit.key, limit.ticks)
		}
		if time.Duration(limit.ticks) > math.MaxInt32*time.Millisecond/l.TickTime {
			return l.entries[limit.key].errorf("that many ticks of %v are more than 24 days", l.TickTime)
		}
	}
	return nil
}

func (l *loader) readListedMembers() (err error) {
	var first entry
	for key, e := range l.entries {
		if quorum.IsMembershipKey(key) && (first.line == 0 || e.line < first.line) {
			first = e
		}
	}
	switch {
	case l.DynamicConfigFile != "" && first.line != 0:
		return first.errorf("with dynamicConfigFile set, this line belongs in %s", l.DynamicConfigFile)
	case l.DynamicConfigFile != "":
		return l.readDynamicFile()
	case first.line != 0:
		if l.ListedMembers, err = l.listed.Config(); err != nil {
			return fmt.Errorf("%s: %w", l.Path, err)
		}
	}
	return nil
}

func (l *loader) readDynamicFile() error {
	entries, err := l.readEntries(l.DynamicConfigFile, checked(l.read))
	if err != nil {
		return l.entries["dynamicConfigFile"].errorf("%w", err)
	}
	if len(entries) == 0 {
		return nil
	}
	for _, e := range entries {
		if e.key == "version" {
			return e.errorf("the version belongs at the end of the file's name, not inside it")
		}
		if err := l.listed.Set(e.key, e.value); err != nil {
			return e.errorf("%w", err)
		}
	}
	members, err := l.listed.Config()
	if err != nil {
		return fmt.Errorf("%s: %w", l.DynamicConfigFile, err)
	}
	version, _ := quorum.ParseVersion(strings.TrimPrefix(filepath.Ext(l.DynamicConfigFile), ".")) // Zero if the name has none.
	l.ListedMembers = members.WithVersion(version)
	return nil
}

func (l *loader) readStoredMembers() error {
	if !l.MembershipInDataDir {
		return nil
	}
	data, err := checked(l.read)(StoredMembershipPath(l.DataDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if l.Members, err = quorum.Parse(string(data)); err != nil {
		return fmt.Errorf("%s: %w", StoredMembershipPath(l.DataDir), err)
	}
	return nil
}

// A File is to be replaced atomically with Content.
type File struct {
	Path    string
	Content []byte
}

// Record returns the files that make [Load] find members from now on. Write them in order, each durably.
// c must come from [Config.ForMember], and current is zoo.cfg as it is now (unused with membershipInDataDir).
//
// Like Apache, it writes zoo.cfg.dynamic.VERSION and points zoo.cfg at that; unlike Apache, it keeps zoo.cfg's comments.
// The pointer is as relative as c.Path, so give Load an absolute path.
func (c Config) Record(current []byte, members *quorum.Config) ([]File, error) {
	if c.MembershipInDataDir {
		return []File{StoredMembership(c.DataDir, members)}, nil
	}
	entries, err := parseEntries(c.Path, current)
	if err != nil {
		return nil, err
	}
	self, _ := members.Member(c.Self.ID)
	var static []byte
	for _, e := range entries {
		key := CanonicalKey(e.key)
		inServerLine := key == "peerType" || self.ClientPort != 0 && (key == "clientPort" || key == "clientPortAddress")
		if !inServerLine && !quorum.IsMembershipKey(key) && key != "dynamicConfigFile" {
			static = append(static, e.text...)
		}
	}
	if continues(strings.TrimSuffix(string(static), "\n")) {
		static = append(static, '\n') // Or the pointer would become part of the last value.
	}
	dynamic := c.Path + ".dynamic." + members.Version().String()
	static = append(static, Line("dynamicConfigFile", dynamic)...)
	return []File{{dynamic, withChecksum(members.Lines())}, {c.Path, static}}, nil
}
