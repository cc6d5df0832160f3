package peer

import (
	"github.com/zkensemble/zkensemble/peer/internal/metrics"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
)

func (m *member) readMetrics() metrics.Reading {
	reading := metrics.Reading{Apache: m.admin.Numbers(), Expiries: m.guards.Expiries(), Volumes: map[string]string{"data": m.cfg.DataDir}}
	if dir := m.cfg.DataLogDir; dir != "" && dir != m.cfg.DataDir {
		reading.Volumes["log"] = dir
	}
	reading.Status, _ = m.Status()
	m.view(func(r *replica.Replica) {
		reading.Replica, reading.Disk = r.Timings(), m.engine.DiskTimings()
		for _, count := range r.State().Tree().Counters() {
			reading.HighestCounter = max(reading.HighestCounter, count)
		}
	})
	return reading
}
