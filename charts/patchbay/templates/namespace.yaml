{{- /* A Helm release kept in patchbay-system needs the namespace before the chart: --create-namespace. */}}
{{- if or (ne .Release.Namespace "patchbay-system") (ne .Release.Service "Helm") }}
apiVersion: v1
kind: Namespace
metadata:
  name: patchbay-system
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
  annotations:
    {{- include "patchbay.keep" . | nindent 4 }}
{{- end }}
