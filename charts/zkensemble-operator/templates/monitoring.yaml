{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}, labels: {{ toJson .Values.monitoring.labels }}}
spec:
  selector:
    matchLabels: {{- include "zkoperator.selector" . | nindent 6 }}
  podMetricsEndpoints:
  # A series keeps its ensemble's namespace.
  - {port: metrics, honorLabels: true}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}, labels: {{ toJson .Values.monitoring.labels }}}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-dashboard" .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {grafana_dashboard: "1"}
data:
  zkensemble.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
