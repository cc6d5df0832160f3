{{- /* A template, because Helm never upgrades what is in crds/. */}}
{{- if .Values.installCRD }}
{{- range $path, $_ := .Files.Glob "generated/zkensemble.io_*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
