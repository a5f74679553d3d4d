{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: patchbay
  namespace: patchbay-system
  labels:
    {{- merge (include "patchbay.labels" $ | fromYaml) (.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "patchbay.selectorLabels" $ | nindent 6 }}
  endpoints:
    - port: metrics
      {{- with .interval }}
      interval: {{ . | quote }}
      {{- end }}
{{- end }}
{{- end }}
