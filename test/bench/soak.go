package main

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/bench/report"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

// soakSyncs is how often in a soak a follower is killed and has to catch up.
const soakSyncs = 20

// soak keeps two members at full load while the third syncs again and again, and counts the epochs that pass.
func soak(o *options) scenario {
	nodes := o.scaled(200_000)
	return scenario{
		ownMembers: true,
		rows: []report.Row{
			mishaps("soak-elections", "Elections in "+o.soak.String()+" at full load, with snapshots and a member syncing"),
			mishaps("soak-dropped", "Times that the load was dropped meanwhile"),
			rate("soak-writes", "Writes meanwhile", asGood),
		},
		run: func(ctx context.Context, r *rig) ([]report.Figure, error) {
			if err := r.start(ctx, shape{voters: 3, purged: true}); err != nil {
				return nil, err
			}
			s, err := r.growTree(ctx, nodes)
			if err != nil {
				return nil, err
			}
			return r.soakTree(ctx, s)
		},
	}
}

func (r *rig) soakTree(ctx context.Context, s *site) ([]report.Figure, error) {
	straggler, err := s.follower()
	if err != nil {
		return nil, err
	}
	loaded := &site{members: r.cluster.Others(straggler), root: s.root}
	flood, err := writes(r.options).flood(loaded)
	if err != nil {
		return nil, err
	}
	first, err := r.epoch(ctx)
	if err != nil {
		return nil, err
	}
	var dropped int
	throughput, err := loaded.meter(func() (*load.Tally, error) {
		total := new(load.Tally)
		return total, r.purging(ctx, func(ctx context.Context) error {
			return during(ctx, func(ctx context.Context) (err error) {
				dropped, err = persist(ctx, flood, total)
				return err
			}, func(ctx context.Context) error { return r.straggle(ctx, straggler) })
		})
	})
	if err != nil {
		return nil, err
	}
	last, err := r.epoch(ctx)
	return []report.Figure{{Value: float64(last - first)}, {Value: float64(dropped)}, throughput}, err
}

func (r *rig) epoch(ctx context.Context) (int64, error) {
	leader, err := r.awaitLeader(ctx)
	if err != nil {
		return 0, err
	}
	status, err := leader.Status()
	return epochOf(status.Zxid), err
}

// persist starts the flood again whenever it is dropped, and counts how often that is.
func persist(ctx context.Context, flood func(context.Context) (*load.Tally, error), total *load.Tally) (dropped int, err error) {
	for sleep(ctx, calm) == nil {
		tally, err := flood(ctx)
		total.Add(tally)
		if errors.Is(err, load.ErrWrongReply) {
			return dropped, err
		}
		if err != nil && tally.Latency.Count() > 0 {
			log.Print("the load was dropped: ", err)
			dropped++
		}
	}
	return dropped, nil
}

// straggle has a member sync, from its own files and from nothing by turns, until the soak is over.
// It leaves the member alone if an election has made it the leader.
func (r *rig) straggle(ctx context.Context, m *cluster.Member) error {
	for round, end := 0, time.Now().Add(r.soak); time.Now().Before(end); round++ {
		if err := sleep(ctx, r.soak/soakSyncs/2); err != nil {
			return err
		}
		if status, _ := m.Status(); status.Mode != cluster.Follower {
			continue
		}
		m.Kill()
		if round%2 == 1 {
			if err := m.Wipe(); err != nil {
				return err
			}
		}
		if err := sleep(ctx, r.soak/soakSyncs/2); err != nil {
			return err
		}
		took, err := timeStart(ctx, m)
		if err != nil {
			return err
		}
		log.Printf("%s: %v is back after %s", r.server.name, m, report.Seconds.Format(took[0]))
	}
	return nil
}

// purging keeps Apache from filling the disk during work. Its own purging is hourly; zkpeer's follows each snapshot.
func (r *rig) purging(ctx context.Context, work func(context.Context) error) error {
	return during(ctx, func(ctx context.Context) error {
		for r.server.rival() && sleep(ctx, time.Minute) == nil {
			for _, m := range r.cluster.Members {
				cmd, err := r.server.kind.Command("java", "org.apache.zookeeper.server.PurgeTxnLog", m.DataDir(), "-n", "3")
				if err != nil {
					return err
				}
				if out, err := cmd.CombinedOutput(); err != nil && m.Running() {
					log.Printf("purge %v: %v: %s", m, err, out)
				}
			}
		}
		return nil
	}, work)
}
