// Package logging gives the server and the operator the same log flags, and a level that can change while they run.
package logging

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

const rereadEvery = 2 * time.Second

// levels follow logr, whose V(n) is slog's -n.
var levels = map[string]slog.Level{"error": slog.LevelError, "info": slog.LevelInfo, "debug": -1, "trace": -2}

// nameLevel spells the levels below info as the flag does, where slog would print DEBUG+3.
func nameLevel(_ []string, a slog.Attr) slog.Attr {
	if a.Key != slog.LevelKey {
		return a
	}
	if level, ok := a.Value.Any().(slog.Level); ok && level == levels["debug"] {
		return slog.String(a.Key, "DEBUG")
	} else if ok && level <= levels["trace"] {
		return slog.String(a.Key, "TRACE")
	}
	return a
}

// Options are set by flags.
type Options struct {
	Level, LevelFile, Format string
}

// Bind adds the flags, with o's values as their defaults.
func (o *Options) Bind(flags *flag.FlagSet) {
	flags.StringVar(&o.Level, "log-level", o.Level, "error, info, debug or trace")
	flags.StringVar(&o.LevelFile, "log-level-file", o.LevelFile, "a `file` whose level overrides --log-level for as long as it holds one")
	flags.StringVar(&o.Format, "log-format", o.Format, "text or json")
}

// New returns a logger whose level follows the file until ctx ends.
func (o *Options) New(ctx context.Context, out io.Writer) (logr.Logger, error) {
	f := &follower{Options: *o}
	if err := f.set(o.Level); err != nil {
		return f.log, fmt.Errorf("--log-level: %w", err)
	}
	switch options := (&slog.HandlerOptions{Level: &f.level, ReplaceAttr: nameLevel}); o.Format {
	case "text":
		f.log = logr.FromSlogHandler(slog.NewTextHandler(out, options))
	case "json":
		f.log = logr.FromSlogHandler(slog.NewJSONHandler(out, options))
	default:
		return f.log, fmt.Errorf("--log-format: %q is neither text nor json", o.Format)
	}
	if o.LevelFile != "" {
		f.reread()
		go f.follow(ctx)
	}
	return f.log, nil
}

type follower struct {
	Options
	level slog.LevelVar
	log   logr.Logger
	// seen is what the file last held, or why it could not be read.
	seen string
}

func (f *follower) set(name string) error {
	level, known := levels[strings.ToLower(name)]
	if !known {
		return fmt.Errorf("%.20q is not error, info, debug or trace", name)
	}
	f.level.Set(level)
	return nil
}

// follow polls, since the kubelet replaces a file by moving a link to its directory, which a watch on the file would miss.
func (f *follower) follow(ctx context.Context) {
	for ticks := time.Tick(rereadEvery); ; f.reread() {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

func (f *follower) reread() {
	content, readErr := os.ReadFile(f.LevelFile)
	if errors.Is(readErr, fs.ErrNotExist) {
		readErr = nil
	}
	name, err := zoocfg.DecodeText(content)
	name, err = strings.TrimSpace(name), cmp.Or(readErr, err)
	seen := name
	if err != nil {
		seen = err.Error()
	}
	if seen == f.seen {
		return
	}
	if f.seen, name = seen, cmp.Or(name, f.Level); err == nil {
		err = f.set(name)
	}
	if err != nil {
		f.log.Error(err, "Cannot change the log level", "file", f.LevelFile)
	} else {
		f.log.Info("Changed the log level", "to", name)
	}
}
