{{- /* A template, because Helm never upgrades what is in crds/. */}}
{{- if .Values.installCRD }}
{{- $crd := .Files.Get "generated/zkensemble.io_zkensembles.yaml" | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{ toYaml $crd }}
{{- end }}
