# The images are REGISTRY/zkoperator:TAG and REGISTRY/zkpeer:TAG. The tag defaults to the chart's appVersion.
image:
  registry: localhost/zkensemble
  tag: ""
# For the operator's own pod. An ensemble names its own in spec.podTemplate.
imagePullSecrets: []

# The namespaces to watch. If empty, all are. With a list, the operator has no rights in any other, and may only read nodes.
namespaces: []

# The CRD is upgraded with the chart, and kept when the chart is uninstalled. Turn this off for a second release.
installCRD: true

# A PodMonitor for the operator, the alerts as a PrometheusRule, and the Grafana dashboard as a ConfigMap.
# They need the Prometheus operator's CRDs. The labels are for a Prometheus that selects by them.
monitoring:
  enabled: false
  labels: {}

# One works at a time. A second takes over within 20 s if the first one's node dies.
replicas: 1
logLevel: info
resources:
  requests: {cpu: 50m, memory: 64Mi}
nodeSelector: {}
tolerations: []
priorityClassName: ""
