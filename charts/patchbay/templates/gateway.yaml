{{- $gateway := .Values.gateway }}
{{- if $gateway.enabled }}
{{- $dialsOnly := eq $gateway.service.type "None" }}
{{- if and $dialsOnly $gateway.address }}{{ fail "gateway.address is of no use with gateway.service.type=None, which accepts no peer" }}{{ end }}
# The controller and the replicas find each replica here.
apiVersion: v1
kind: Service
metadata:
  name: patchbay-gateway-replicas
  namespace: patchbay-system
  labels:
    {{- include "patchbay.gatewayLabels" . | nindent 4 }}
spec:
  clusterIP: None
  ipFamilyPolicy: PreferDualStack
  selector:
    app.kubernetes.io/name: patchbay-gateway
  ports:
    - {name: local, port: 7444, targetPort: local, protocol: TCP}
    - {name: metrics, port: 8080, targetPort: metrics, protocol: TCP}
{{- if not $dialsOnly }}
---
apiVersion: v1
kind: Service
metadata:
  name: patchbay-gateway
  namespace: patchbay-system
  labels:
    {{- include "patchbay.gatewayLabels" . | nindent 4 }}
  {{- with $gateway.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $gateway.service.type }}
  {{- if eq $gateway.service.type "LoadBalancer" }}
  {{- range $field, $value := pick $gateway.service "loadBalancerClass" "loadBalancerSourceRanges" }}
  {{- with $value }}
  {{- dict $field . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- end }}
  selector:
    app.kubernetes.io/name: patchbay-gateway
  ports:
    - name: peers
      port: {{ $gateway.service.port }}
      targetPort: peers
      protocol: TCP
      {{- with $gateway.service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
{{- end }}
{{- if .Values.controller.enabled }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: patchbay-gateway
  namespace: patchbay-system
  labels:
    {{- include "patchbay.gatewayLabels" . | nindent 4 }}
spec:
  replicas: {{ $gateway.replicaCount }}
  # A new Pod has its links, and is in the Services' slices, before an old one is told to stop.
  minReadySeconds: 5
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: patchbay-gateway
  template:
    metadata:
      labels:
        {{- merge (dict "app.kubernetes.io/name" "patchbay-gateway") ($gateway.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        checksum/settings: {{ list .Values.clusterName $dialsOnly | toJson | sha256sum | quote }}
        {{- with $gateway.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: patchbay-gateway
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ $gateway.terminationGracePeriodSeconds }}
      {{- $shared := dict "imagePullSecrets" .Values.imagePullSecrets "securityContext" .Values.podSecurityContext }}
      {{- range $field, $value := merge $shared (pick $gateway "priorityClassName" "nodeSelector" "tolerations" "topologySpreadConstraints") }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      affinity:
        {{- $gateway.affinity | default (include "patchbay.spread" "patchbay-gateway" | fromYaml) | toYaml | nindent 8 }}
      containers:
        - name: gateway
          image: {{ include "patchbay.image" (list .Values.image .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - gateway
            - --cores={{ int $gateway.cores }}
            - --drain-timeout={{ sub $gateway.terminationGracePeriodSeconds 5 }}s
            - --log-level={{ .Values.logLevel }}
            - --log-format={{ .Values.logFormat }}
          ports:
            - {name: peers, containerPort: 7443, protocol: TCP}
            - {name: local, containerPort: 7444, protocol: TCP}
            - {name: metrics, containerPort: 8080, protocol: TCP}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          {{- $env := include "patchbay.env" (list $gateway.resources list) | fromYamlArray }}
          {{- range $field, $value := dict "env" $env "resources" $gateway.resources "securityContext" .Values.securityContext }}
          {{- with $value }}
          {{- dict $field . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
{{- if and .Values.podDisruptionBudget.enabled (gt (int $gateway.replicaCount) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: patchbay-gateway
  namespace: patchbay-system
  labels:
    {{- include "patchbay.gatewayLabels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: patchbay-gateway
{{- end }}
{{- end }}
{{- end }}
