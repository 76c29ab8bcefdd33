{{- $pod := include "tradewind.pod" (dict "root" $ "component" "migration" "values" .Values.migration "args" (list "tradewind" "db" "migrate")) -}}
# No hook, which would run before the keys exist: the servers wait for it instead. A Job cannot be changed, so each
# revision has its own.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "tradewind.name" . }}-migrate-{{ print $pod .Release.Revision | sha256sum | trunc 8 }}
  labels: {{- include "tradewind.labels" (list $ "migration") | nindent 4 }}
spec:
  template: {{- $pod | nindent 4 }}
