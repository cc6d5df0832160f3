package main

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/zkensemble/zkensemble/test/bench/load"
	"github.com/zkensemble/zkensemble/test/bench/report"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

// usage is what processes have consumed. It stays zero for those that /proc does not show.
type usage struct {
	cpu      time.Duration // Of them all.
	resident int           // Of the largest.
}

func usageOf(pids ...int) usage {
	var u usage
	for _, pid := range pids {
		process, err := procfs.NewProc(pid)
		if err != nil {
			continue
		}
		if stat, err := process.Stat(); err == nil {
			u.cpu += time.Duration(stat.CPUTime() * float64(time.Second))
			u.resident = max(u.resident, stat.ResidentMemory())
		}
	}
	return u
}

func usageOfMembers(members []*cluster.Member) usage {
	return usageOf(mapped(members, (*cluster.Member).PID)...)
}

// meter runs work, and returns its operations per second and what they cost.
func (s *site) meter(work func() (*load.Tally, error)) (report.Figure, error) {
	servers, client, start := usageOfMembers(s.members), usageOf(os.Getpid()), time.Now()
	tally, err := work()
	if err != nil {
		return report.Figure{}, err
	}
	elapsed, after, operations := time.Since(start), usageOfMembers(s.members), tally.Latency.Count()
	if operations == 0 {
		return report.Figure{}, errors.New("no operation fitted into -duration")
	}
	return report.Figure{
		Value:     float64(operations) / elapsed.Seconds(),
		P50:       tally.Latency.Quantile(0.5),
		P99:       tally.Latency.Quantile(0.99),
		ServerCPU: (after.cpu - servers.cpu) / time.Duration(operations),
		ClientCPU: (usageOf(os.Getpid()).cpu - client.cpu) / time.Duration(operations),
		Resident:  after.resident,
	}, nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
