{{- if contains "Kubernetes" .Values.executor }}
# The scheduler reads it for each pod, so a change needs no restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tradewind.name" . }}-pod-template
data:
  pod.yaml: |
    apiVersion: v1
    kind: Pod
    {{- include "tradewind.pod" (dict "root" $ "component" "task" "values" .Values.task "args" (list "tradewind" "run-attempt")) | nindent 4 }}
{{- end }}
