{{- $name := printf "%s-api-server" (include "tradewind.name" .) -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  selector: {{- include "tradewind.labels" (list $ "api-server") | nindent 4 }}
  ports: [{name: http, port: {{ .Values.apiServer.port }}, targetPort: http}]
{{- with .Values.ingress }}{{ if .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls: [{hosts: [{{ .host | quote }}], secretName: {{ .tlsSecret | quote }}}]
  {{- end }}
  rules:
    - host: {{ .host | quote }}
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: {{ $name }}, port: {name: http}}}}
{{- end }}{{ end }}
