package peer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/datadir"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// Config is all that one member needs. [Load] and [Local] make complete ones.
type Config struct {
	// Config must have been through [zoocfg.Config.ForMember], unless the member is standalone.
	zoocfg.Config
	// Instance is reported in the status, to tell this process from others with the same ID.
	Instance string
	// Recovery is zero unless the ensemble has been recovered from a lost quorum.
	Recovery datadir.Recovery
	// Log may be left zero, which discards the log.
	Log logr.Logger
	// Listen, if set, opens the ports in place of [net.Listen].
	Listen func(ctx context.Context, addr string) (net.Listener, error)
}

// Load reads a zoo.cfg and the myid that goes with it, and logs any warnings.
// If id is not nil, it is the member's ID: a data directory with no myid is given it, and one with another is refused.
func Load(path string, id *quorum.ServerID, log logr.Logger) (Config, error) {
	warn := func(warnings []zoocfg.Warning) {
		for _, w := range warnings {
			log.Info("Warning: " + w.String())
		}
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return Config{}, err
	}
	cfg, warnings, err := zoocfg.Load(path, os.ReadFile)
	if warn(warnings); err != nil {
		return Config{}, err
	}
	self, err := zoocfg.ReadID(cfg.DataDir, os.ReadFile)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && id != nil:
		self = *id
	case missing && cfg.Members == nil:
	case err != nil:
		return Config{}, err
	case id != nil && self != *id:
		return Config{}, fmt.Errorf("%s belongs to member %d, and this is member %d: mount the right volume", cfg.DataDir, self, *id)
	}
	cfg, warnings, err = cfg.ForMember(self)
	if warn(warnings); err == nil && missing && id != nil {
		err = datadir.WriteFile(filepath.Join(cfg.DataDir, "myid"), fmt.Appendf(nil, "%d\n", self))
	}
	return Config{Config: cfg, Log: log}, err
}

// secrets is the ensemble's identity, which cannot change while a member runs.
type secrets struct {
	ensembleID, ensembleSecret []byte
}

func readSecrets(cfg *zoocfg.Config) (s secrets, err error) {
	read := func(key, path string) []byte {
		if path == "" {
			return nil
		}
		content, readErr := os.ReadFile(path)
		if content = bytes.TrimSpace(content); readErr == nil && len(content) == 0 {
			readErr = fmt.Errorf("%s is empty", path)
		}
		if readErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", key, readErr))
		}
		return content
	}
	s = secrets{
		ensembleID:     read("ensembleIdFile", cfg.EnsembleIDFile),
		ensembleSecret: read("ensembleSecretFile", cfg.EnsembleSecretFile),
	}
	return s, err
}
