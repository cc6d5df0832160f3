{{- $rules := dict }}
{{- range .Files.Get "generated/role.yaml" | splitList "---" | compact }}
  {{- $role := fromYaml . }}
  {{- $_ := set $rules $role.kind $role.rules }}
{{- end }}
{{- $name := printf "%s-%s" .Release.Namespace .Release.Name }}
{{- $election := printf "%s-election" .Release.Name }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ $election | quote }}, namespace: {{ .Release.Namespace | quote }}}
rules: {{- toYaml $rules.Role | nindent 0 }}
{{- include "zkoperator.binding" (dict "root" $ "kind" "Role" "role" $election "namespace" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name | quote }}}
rules: {{- toYaml $rules.ClusterRole | nindent 0 }}
{{- range .Values.namespaces | uniq | default (list "") }}
{{- include "zkoperator.binding" (dict "root" $ "kind" "ClusterRole" "role" $name "namespace" .) }}
{{- end }}
{{- if .Values.namespaces }}
{{- $nodes := printf "%s-nodes" $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $nodes | quote }}}
rules:
{{- range $rules.ClusterRole }}
{{- if has "nodes" .resources }}
- {{ set (deepCopy .) "resources" (list "nodes") | toJson }}
{{- end }}
{{- end }}
{{- include "zkoperator.binding" (dict "root" $ "kind" "ClusterRole" "role" $nodes) }}
{{- end }}
