{{- $name := include "tradewind.name" . }}{{ $v := .Values }}
{{- $components := dict "api-server" $v.apiServer "scheduler" $v.scheduler "dag-processor" $v.dagProcessor "triggerer" $v.triggerer }}
{{- if contains "Celery" $v.executor }}{{ $_ := set $components "worker" $v.worker }}{{ end }}
{{- range $component, $own := $components }}
{{- $labels := include "tradewind.labels" (list $ $component) }}
{{- $args := concat (eq $component "worker" | ternary (list "tradewind" "celery" "worker") (list "tradewind" $component)) ($own.args | default list) }}
{{- $probes := include "tradewind.probes" (list $component (int $v.apiServer.port)) | fromYaml }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $component }}
  labels: {{- $labels | nindent 4 }}
spec:
  {{- /* Left out if null, for an autoscaler to set. */}}
  {{- if not (kindIs "invalid" $own.replicas) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    {{- include "tradewind.pod" (dict "root" $ "component" $component "values" $own "args" $args "more" $probes) | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-{{ $component }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- end }}
