{{- define "patchbay.corefile" -}}
clusterset.local:1053 {
    errors
    health :8080 {
        lameduck 5s
    }
    ready :8181
    kubernetes clusterset.local {
        multicluster clusterset.local
    }
}
{{- end }}
{{- if .Values.dns.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: patchbay-dns
  namespace: patchbay-system
  labels:
    {{- include "patchbay.dnsLabels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchbay-dns
  labels:
    {{- include "patchbay.dnsLabels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [services, namespaces]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [multicluster.x-k8s.io]
    resources: [serviceimports]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: patchbay-dns
  labels:
    {{- include "patchbay.dnsLabels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchbay-dns}
subjects:
  - {kind: ServiceAccount, name: patchbay-dns, namespace: patchbay-system}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: patchbay-dns
  namespace: patchbay-system
  labels:
    {{- include "patchbay.dnsLabels" . | nindent 4 }}
data:
  Corefile: |
    {{- include "patchbay.corefile" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: patchbay-dns
  namespace: patchbay-system
  labels:
    {{- include "patchbay.dnsLabels" . | nindent 4 }}
spec:
  {{- with .Values.dns.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector:
    app.kubernetes.io/name: patchbay-dns
  ports:
    - {name: dns, port: 53, targetPort: dns, protocol: UDP}
    - {name: dns-tcp, port: 53, targetPort: dns-tcp, protocol: TCP}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: patchbay-dns
  namespace: patchbay-system
  labels:
    {{- include "patchbay.dnsLabels" . | nindent 4 }}
spec:
  replicas: {{ .Values.dns.replicaCount }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: patchbay-dns
  template:
    metadata:
      labels:
        app.kubernetes.io/name: patchbay-dns
      annotations:
        checksum/corefile: {{ include "patchbay.corefile" . | sha256sum | quote }}
    spec:
      serviceAccountName: patchbay-dns
      enableServiceLinks: false
      # Cluster DNS forwards to this server, so this server must not depend on it.
      dnsPolicy: Default
      {{- range $field, $value := merge (pick .Values.dns "priorityClassName" "nodeSelector" "tolerations") (pick .Values "imagePullSecrets") }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      affinity:
        {{- include "patchbay.spread" "patchbay-dns" | nindent 8 }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      volumes:
        - name: corefile
          configMap: {name: patchbay-dns}
      containers:
        - name: coredns
          image: {{ include "patchbay.image" (list .Values.dns.image "") | quote }}
          imagePullPolicy: {{ .Values.dns.image.pullPolicy }}
          args: [-conf, /etc/coredns/Corefile]
          ports:
            - {name: dns, containerPort: 1053, protocol: UDP}
            - {name: dns-tcp, containerPort: 1053, protocol: TCP}
          livenessProbe:
            httpGet: {path: /health, port: 8080}
            initialDelaySeconds: 30
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /ready, port: 8181}
            periodSeconds: 5
          volumeMounts:
            - {name: corefile, mountPath: /etc/coredns, readOnly: true}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # The stock binary has this file capability, and does not start without it.
            capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
          {{- with .Values.dns.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
{{- if and .Values.podDisruptionBudget.enabled (gt (int .Values.dns.replicaCount) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: patchbay-dns
  namespace: patchbay-system
  labels:
    {{- include "patchbay.dnsLabels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: patchbay-dns
{{- end }}
{{- end }}
