package zoocfg

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"time"
)

// ReadFile returns a file's content, like os.ReadFile. For a missing file its error must match fs.ErrNotExist.
type ReadFile func(path string) ([]byte, error)

// loader reads one zoo.cfg and the files that it points to.
type loader struct {
	*settings
	read     ReadFile
	entries  map[string]entry // The last entry for each canonical key.
	warnings []Warning
}

// Load reads the zoo.cfg at path, and the membership that it holds or points to.
// An error names the file, line and key of every bad value. The warnings come with an error too, and may explain it.
func Load(path string, read ReadFile) (Config, []Warning, error) {
	l := &loader{settings: newSettings(), read: read, entries: map[string]entry{}}
	l.Path = path
	for _, step := range []func() error{l.readKeys, l.settleClients, l.settleSecurity, l.settleDirectories, l.settleMembers} {
		if err := step(); err != nil {
			return Config{}, l.warnings, err
		}
	}
	return l.Config, l.warnings, nil
}

// readEntries returns the entries of a file that take effect: of several with one key, the last.
func (l *loader) readEntries(file string, read ReadFile) ([]entry, error) {
	data, err := read(file)
	if err != nil {
		return nil, err
	}
	all, err := parseEntries(file, data)
	if err != nil {
		return nil, err
	}
	last := map[string]entry{}
	for _, e := range all {
		last[CanonicalKey(e.key)] = e
	}
	var entries []entry
	for _, e := range all {
		switch winner := last[CanonicalKey(e.key)]; {
		case e.key == "":
		case winner.line == e.line:
			entries = append(entries, e)
		case winner.value != e.value:
			l.warnings = append(l.warnings, e.warning(fmt.Sprintf("overridden by line %d", winner.line)))
		}
	}
	return entries, nil
}

func (l *loader) readKeys() error {
	entries, err := l.readEntries(l.Path, l.read)
	errs := []error{err}
	for _, e := range entries {
		key := CanonicalKey(e.key)
		l.entries[key] = e
		if warning, err := l.set(key, e.value); err != nil {
			errs = append(errs, e.errorf("%w", err))
		} else if warning != "" {
			l.warnings = append(l.warnings, e.warning(warning))
		}
	}
	return errors.Join(errs...)
}

func (l *loader) has(key string) bool { return l.entries[key].key != "" }

func (l *loader) settleDirectories() error {
	if l.DataDir == "" {
		return fmt.Errorf("%s: dataDir is not set; add a line such as dataDir=/var/lib/zookeeper", l.Path)
	}
	l.DataLogDir = cmp.Or(l.DataLogDir, l.DataDir)
	return nil
}

func (l *loader) settleClients() error {
	if l.has("clientPort") {
		l.ClientAddr = net.JoinHostPort(l.clientHost, strconv.Itoa(l.clientPort))
	} else if l.has("clientPortAddress") {
		return l.entries["clientPortAddress"].errorf("clientPort must be set too")
	}
	l.Admin.Addr = net.JoinHostPort(l.adminHost, strconv.Itoa(l.adminPort))

	const longest = math.MaxInt32 * time.Millisecond // The protocol's limit.
	if l.MinSessionTimeout <= 0 {
		l.MinSessionTimeout = min(minSessionTicks*l.TickTime, longest)
	}
	if l.MaxSessionTimeout <= 0 {
		l.MaxSessionTimeout = min(maxSessionTicks*l.TickTime, longest)
	}
	if l.MinSessionTimeout > l.MaxSessionTimeout {
		return cmp.Or(l.entries["minSessionTimeout"], l.entries["maxSessionTimeout"]).errorf(
			"minSessionTimeout (%v) is longer than maxSessionTimeout (%v)", l.MinSessionTimeout, l.MaxSessionTimeout)
	}
	return nil
}
