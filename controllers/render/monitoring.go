package render

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

const logLevelDir, logLevelFile = "/etc/zkpeer/logging", "level"

// logLevelMount shows the member its pod's annotation, which the kubelet keeps up to date.
func logLevelMount() mount {
	annotation := &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + v1alpha1.AnnotationLogLevel + "']"}
	files := []corev1.DownwardAPIVolumeFile{{Path: logLevelFile, FieldRef: annotation}}
	return mount{path: logLevelDir, source: corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: files}}}
}

// PodMonitor has the Prometheus operator scrape every member, and label its series with the ensemble's name.
func PodMonitor(e *v1alpha1.ZKEnsemble) *unstructured.Unstructured {
	type fields = map[string]any
	n, spec := NamesOf(e), ptr.Deref(e.Spec.Monitoring, v1alpha1.Monitoring{})
	endpoint := fields{
		"port":        adminPorts[0].Name,
		"relabelings": []any{fields{"action": "replace", "targetLabel": "ensemble", "replacement": e.Name}},
	}
	if spec.Interval != "" {
		endpoint["interval"] = spec.Interval
	}
	selector := fields{}
	for key, value := range n.Owned() {
		selector[key] = value
	}
	monitor := &unstructured.Unstructured{Object: fields{
		"apiVersion": "monitoring.coreos.com/v1", "kind": "PodMonitor",
		"spec": fields{"selector": fields{"matchLabels": selector}, "podMetricsEndpoints": []any{endpoint}},
	}}
	monitor.SetNamespace(e.Namespace)
	monitor.SetName(e.Name)
	monitor.SetLabels(merged(spec.Labels, n.labels()))
	return monitor
}
