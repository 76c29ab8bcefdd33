{{- $name := include "tradewind.name" . }}
{{- $annotations := .Values.serviceAccounts }}
{{- range list "server" "scheduler" "triggerer" "task" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-{{ . }}
  annotations: {{ has . (list "task" "triggerer") | ternary $annotations.task $annotations.server | toJson }}
{{- end }}

{{- define "tradewind.grant" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ .name }}, namespace: {{ .namespace | quote }}}
rules: {{ toJson .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ .name }}, namespace: {{ .namespace | quote }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .name }}}
subjects:
  {{- range .accounts }}
  - {kind: ServiceAccount, name: {{ include "tradewind.name" $.root }}-{{ . }}, namespace: {{ $.root.Release.Namespace | quote }}}
  {{- end }}
{{- end }}

{{- $pods := dict "apiGroups" (list "") "resources" (list "pods") "verbs" (list "create" "get" "list" "watch" "patch" "delete") }}
{{- if contains "Kubernetes" .Values.executor }}
{{- $given := .Values.config.kubernetes_executor | default dict }}
{{- $others := $given.multi_namespace_mode_namespace_list | default "" | nospace | splitList "," }}
{{- range append $others ($given.namespace | default .Release.Namespace) | compact | uniq }}
{{- include "tradewind.grant" (dict "root" $ "name" (printf "%s-executor" $name) "namespace" . "rules" (list $pods) "accounts" (list "scheduler")) }}
{{- end }}
{{- end }}

{{- $reading := dict "apiGroups" (list "") "resources" (list "pods/log" "pods/status" "events") "verbs" (list "get" "list" "watch") }}
{{- $entering := dict "apiGroups" (list "") "resources" (list "pods/exec") "verbs" (list "create" "get") }}
{{- range .Values.podNamespaces }}
{{- include "tradewind.grant" (dict "root" $ "name" (printf "%s-pod-launcher" $name) "namespace" . "rules" (list $pods $reading $entering) "accounts" (list "task" "triggerer")) }}
{{- end }}
