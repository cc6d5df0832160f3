package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/test/bench/report"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

// startTimeout allows for loading the largest tree.
const startTimeout = 5 * time.Minute

// A shape is a kind of ensemble.
type shape struct {
	voters   int
	jvmFlags string
	slowDisk bool
	tls      bool // Mutual, between members and with clients.
	purged   bool // Old snapshots and logs are deleted.
	patient  bool // initLimit and syncLimit allow for Apache's snapshots and collector pauses with gigabytes of data.
}

var usual = shape{voters: 3}

// A rig runs one server's scenarios. It has at most one ensemble at a time.
type rig struct {
	*options
	server server

	cluster   *cluster.Cluster
	dir       string
	clientTLS *tls.Config
	warmed    shape // Of the cluster, if it is warm and may serve another row.
}

// prepare replaces the ensemble with a new one that is not started.
func (r *rig) prepare(s shape) (err error) {
	r.discard()
	parent, err := filepath.Abs(r.options.dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	if r.dir, err = os.MkdirTemp(parent, "bench-"+r.server.name+"-"); err != nil {
		return err
	}
	opts := cluster.Options{Dir: r.dir, Kinds: cluster.Of(s.voters, r.server.kind), Env: r.server.environment(r.options, s)}
	if opts.Settings, r.clientTLS = (cluster.Settings{}), nil; s.tls {
		opts.Settings, r.clientTLS = cluster.TLS(r.dir)
	}
	if s.purged {
		opts.Settings["autopurge.purgeInterval"] = "1"
	}
	if s.patient {
		opts.Settings["initLimit"], opts.Settings["syncLimit"] = "120", "30"
	}
	if s.slowDisk {
		if opts.Wrapper, err = slowDiskWrapper(); err != nil {
			return err
		}
	}
	r.cluster, err = cluster.New(opts)
	return err
}

// start replaces the ensemble with a new one that serves.
func (r *rig) start(ctx context.Context, s shape) error {
	if err := r.prepare(s); err != nil {
		return err
	}
	leader, err := r.restore(ctx)
	if err == nil {
		log.Printf("%s: %d members are up; the leader is process %d, at %s", r.server.name, s.voters, leader.PID(), leader.Addr())
	}
	return err
}

// restore starts any member that is down, waits until all serve, and returns the leader.
func (r *rig) restore(ctx context.Context) (*cluster.Member, error) {
	if err := r.cluster.Start(); err != nil {
		return nil, err
	}
	return r.awaitLeader(ctx)
}

func (r *rig) awaitLeader(ctx context.Context) (*cluster.Member, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return r.cluster.AwaitLeader(ctx)
}

// warm makes sure of an ensemble whose JVMs, if it has any, have compiled their busy code.
func (r *rig) warm(ctx context.Context, s shape) error {
	if r.connect != "" || r.warmed == s {
		return nil
	}
	if err := r.start(ctx, s); err != nil {
		return err
	}
	if r.server.rival() && r.warmup > 0 {
		for _, exercise := range warmUp(*r.options) {
			if _, err := r.inNewNode(ctx, exercise); err != nil {
				return fmt.Errorf("warm up: %w", err)
			}
		}
	}
	r.warmed = s
	return nil
}

// warmUp returns loads that together last about o.warmup, and that reach the code of every main row.
func warmUp(o options) []measurement {
	o.duration = o.warmup / 8 // There are six, and each leads in for another third.
	return []measurement{
		writes(&o).measure, churn(&o), oneShotWatchers(&o, serialConnections).measure,
		multis(&o).measure, mixed(&o).oneAtATime().measure, mixed(&o).measure,
	}
}

// A measurement loads an ensemble, and returns one figure.
type measurement func(context.Context, *site) (report.Figure, error)

// onWarm takes the measurements on a warm ensemble, each under a node of its own.
func (r *rig) onWarm(ctx context.Context, s shape, measurements ...measurement) ([]report.Figure, error) {
	if err := r.warm(ctx, s); err != nil {
		return nil, err
	}
	var figures []report.Figure
	for _, m := range measurements {
		figure, err := r.inNewNode(ctx, m)
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure)
	}
	return figures, nil
}

func (r *rig) inNewNode(ctx context.Context, m measurement) (report.Figure, error) {
	s, err := r.newSite()
	if err != nil {
		return report.Figure{}, err
	}
	figure, err := m(ctx, s)
	return figure, errors.Join(err, s.remove())
}

// discard ends the ensemble, if there is one.
func (r *rig) discard() {
	if r.cluster != nil {
		r.cluster.Close()
	}
	if r.keep && r.dir != "" {
		log.Printf("%s: kept %s", r.server.name, r.dir)
	} else if err := os.RemoveAll(r.dir); err != nil {
		log.Print(err)
	}
	r.cluster, r.dir, r.warmed = nil, "", shape{}
}

// lastWords returns the end of each member's output.
func (r *rig) lastWords() string {
	if r.cluster == nil {
		return ""
	}
	var text strings.Builder
	for _, m := range r.cluster.Members {
		lines := strings.Split(strings.TrimSpace(m.Log()), "\n")
		fmt.Fprintf(&text, "\n%v ended with:\n\t%s", m, strings.Join(lines[max(0, len(lines)-12):], "\n\t"))
	}
	return text.String()
}

// sleep waits for d, unless ctx ends first.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// retry repeats try until it succeeds. Its pauses grow with the wait, so that they add at most about 2% to it,
// and servers that are starting are not kept busy with refusals.
func retry(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for start := time.Now(); ; {
		err := try()
		if err == nil {
			return nil
		}
		if ended := sleep(ctx, max(2*time.Millisecond, time.Since(start)/50)); ended != nil {
			return errors.Join(ended, err)
		}
	}
}
