{{- if not .Values.keysSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "tradewind.keys" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "tradewind.keys" . }}
  annotations:
    # The database outlives the release, and its secrets cannot be read without this key.
    helm.sh/resource-policy: keep
data:
  {{- range list "fernet-key" "jwt-secret" "admin-password" }}
  {{ . }}: {{ get $kept . | default (randBytes 32 | replace "+" "-" | replace "/" "_" | b64enc) }}
  {{- end }}
{{- end }}
