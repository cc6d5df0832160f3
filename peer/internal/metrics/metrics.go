// Package metrics shows a member to Prometheus. It counts nothing itself: each scrape takes a [Reading].
package metrics

import (
	"net/http"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/engine"
	"github.com/zkensemble/zkensemble/peer/internal/histogram"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
)

// Reading is a member at one moment.
type Reading struct {
	Status adminapi.Status
	// Apache has the gauges whose names and meanings are Apache's.
	Apache  map[string]float64
	Replica replica.Timings
	Disk    engine.DiskTimings
	// HighestCounter is the most children that any node has had, or zero below a million.
	HighestCounter int64
	// Volumes has a directory on each, by name.
	Volumes  map[string]string
	Expiries map[string]time.Time
}

// Handler serves the readings, and Go's and the process's usual metrics.
func Handler(read func() Reading) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(read), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// A compressor would take more memory than all the rest, to save ten kilobytes.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}

type collector func() Reading

// Describe names nothing, since a leader has more metrics than a follower.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (read collector) Collect(to chan<- prometheus.Metric) {
	r, out := read(), output(to)
	for name, value := range r.Apache {
		out.gauge(name, "As in Apache ZooKeeper.", nil, value)
	}
	for name, h := range map[string]histogram.Histogram{
		"updatelatency": r.Replica.Writes, "election_time": r.Replica.Elections, "fsynctime": r.Disk.Syncs, "snapshottime": r.Disk.Snapshots,
	} {
		desc := prometheus.NewDesc(name, "As in Apache ZooKeeper, in milliseconds.", nil, nil)
		to <- prometheus.MustNewConstSummary(desc, h.Count, 1000*h.Sum.Seconds(), nil)
	}

	for kind, h := range map[string]histogram.Histogram{"write": r.Replica.Writes, "sync": r.Replica.Syncs, "waiting_read": r.Replica.WaitingReads} {
		out.histogram("zkpeer_request_duration_seconds", "From a request's arrival to its reply.", prometheus.Labels{"kind": kind}, h)
	}
	out.histogram("zkpeer_disk_sync_duration_seconds", "Writing and syncing one batch of the log.", nil, r.Disk.Syncs)
	out.histogram("zkpeer_snapshot_duration_seconds", "Saving a snapshot.", nil, r.Disk.Snapshots)
	out.histogram("zkpeer_election_duration_seconds", "From starting, or losing a leader, to having the next one's history.", nil, r.Replica.Elections)

	serving := r.Status.State == adminapi.Serving
	out.gauge("zkpeer_serving", "1 while the member serves in a quorum.", nil, one(serving))
	out.gauge("zkpeer_leader", "1 while the member leads a quorum.", nil, one(serving && r.Status.Role == adminapi.Leader))
	if r.Status.Zxid >= 0 { // A member that is loading, or empty, would make its epoch look like a rush of elections.
		out.gauge("zkpeer_epoch", "The member's epoch, which rises with each election.", nil, float64(r.Status.Epoch))
		desc := prometheus.NewDesc("zkpeer_epoch_transactions_total", "The transactions applied in the latest epoch that has any.", nil, nil)
		to <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(r.Status.Zxid.Counter()))
	}
	out.gauge("zkpeer_sequence_counter_max", "The most children that any node has had, or 0 below a million. It ends at 2^31-1.", nil, float64(r.HighestCounter))
	for use, at := range r.Expiries {
		out.gauge("zkpeer_certificate_expiry_timestamp_seconds", "When the certificate in use runs out.", prometheus.Labels{"for": use}, float64(at.Unix()))
	}
	for name, dir := range r.Volumes {
		if disk, labels := (syscall.Statfs_t{}), (prometheus.Labels{"volume": name}); syscall.Statfs(dir, &disk) == nil {
			out.gauge("zkpeer_volume_size_bytes", "The size of the file system.", labels, float64(disk.Blocks)*float64(disk.Bsize))
			out.gauge("zkpeer_volume_free_bytes", "What the member may still write.", labels, float64(disk.Bavail)*float64(disk.Bsize))
		}
	}
}

func one(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

type output chan<- prometheus.Metric

func (out output) gauge(name, help string, labels prometheus.Labels, value float64) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
}

func (out output) histogram(name, help string, labels prometheus.Labels, h histogram.Histogram) {
	buckets := map[float64]uint64{}
	for bound, count := range h.Buckets() {
		buckets[bound.Seconds()] = count
	}
	out <- prometheus.MustNewConstHistogram(prometheus.NewDesc(name, help, nil, labels), h.Count, h.Sum.Seconds(), buckets)
}
