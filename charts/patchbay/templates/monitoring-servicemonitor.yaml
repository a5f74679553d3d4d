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
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [patchbay, patchbay-gateway]}
  endpoints:
    - port: metrics
      {{- with .interval }}
      interval: {{ . | quote }}
      {{- end }}
{{- end }}
{{- end }}
