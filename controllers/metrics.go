package controllers

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

// Collector shows Prometheus the status of each ensemble as it is at the scrape, so that no series outlives its ensemble.
type Collector struct {
	// Cache should be the manager's.
	Cache client.Reader
}

// Describe implements [prometheus.Collector].
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (c Collector) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), maxSilence)
	defer cancel()
	var list v1alpha1.ZKEnsembleList
	if err := c.Cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		to <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
	for _, e := range list.Items {
		gauge := func(name, help string, value int64) {
			desc := prometheus.NewDesc("zkensemble_"+name, help, nil, prometheus.Labels{"namespace": e.Namespace, "ensemble": e.Name})
			to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value))
		}
		holds := func(condition string) int64 {
			if meta.IsStatusConditionTrue(e.Status.Conditions, condition) {
				return 1
			}
			return 0
		}
		wanted := e.Spec.Replicas
		if e.Spec.Hibernated {
			wanted = 0
		}
		gauge("available", "1 while a quorum serves.", holds(v1alpha1.ConditionAvailable))
		gauge("ready", "1 while all is as the spec says.", holds(v1alpha1.ConditionReady))
		gauge("stalled", "1 while the operator waits for a person.", holds(v1alpha1.ConditionStalled))
		gauge("voters_wanted", "spec.replicas, or 0 in hibernation.", int64(wanted))
		gauge("voters_in_sync", "The voters that serve, in sync with the leader.", int64(e.Status.ReadyReplicas))
		gauge("failures_tolerated", "How many nodes can fail now, whichever they are.", int64(e.Status.FailuresTolerated))
		b := &e.Status.Backup
		for name, last := range map[string]*v1alpha1.BackupOutcome{"success": b.LastSuccess, "failure": b.LastFailure} {
			if last != nil {
				gauge("backup_last_"+name+"_timestamp_seconds", "When the last such backup ended.", last.Time.Unix())
			}
		}
		if due := backupDue(b); due != nil && !e.Spec.Hibernated {
			gauge("backup_due_timestamp_seconds", "When the next backup is due, or the last was if none has succeeded since.", due.Unix())
		}
	}
}

// backupDue is nil without a schedule.
func backupDue(b *v1alpha1.BackupStatus) *metav1.Time {
	if b.NextScheduleTime != nil && b.LastScheduleTime != nil && (b.LastSuccess == nil || b.LastSuccess.Time.Before(b.LastScheduleTime)) {
		return b.LastScheduleTime
	}
	return b.NextScheduleTime
}
