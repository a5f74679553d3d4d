# This cluster's name among its peers: a DNS label other than "local". Required.
clusterName: ""

# The federations that this cluster is in. Each value is a Federation's spec.
#   default: {reach: Pods}
federations: {}

# The clusters that this one imports from. Each value is a Peer's spec;
# secretRef.name defaults to peer-NAME.
#   west: {federations: [default], staleAfter: 30s}
peers: {}

# The clusters that may read this one's outboxes. Each number in tokens is one
# valid token: add a higher one to rotate, and remove one to revoke it for good.
# sharedAccountTokens names those that v0.1.0 issued, for a tool that renders
# the chart without asking the cluster, such as Argo CD.
#   west: {federations: [default], tokens: [1]}
grants: {}

crds:
  # Patchbay's own CRDs. They are upgraded with the chart and outlive it.
  patchbay: true
  # ServiceExport and ServiceImport. Turn off where something else installs them.
  mcs: true

controller:
  # false leaves out the Deployment, for a controller run outside the cluster.
  enabled: true

image:
  # Required for the Deployment: no image is published.
  repository: ""
  # Defaults to the chart's appVersion, unless there is a digest.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leader and one warm standby.
replicaCount: 2
logLevel: info
logFormat: json

# Memory follows the number of Services and endpoints, so there is no default
# limit. With one, GOMEMLIMIT is set to 90% of it.
resources:
  requests:
    cpu: 50m
    memory: 128Mi

serviceAccount:
  annotations: {}
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
# Empty prefers a different node for each replica.
affinity: {}
topologySpreadConstraints: []
podDisruptionBudget:
  # Takes effect with more than one replica.
  enabled: true
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# A stock CoreDNS that answers for clusterset.local only, for clusters whose
# own DNS is old, managed or not CoreDNS.
dns:
  enabled: false
  image:
    # CoreDNS 1.12.2 or later.
    repository: registry.k8s.io/coredns/coredns
    tag: v1.14.7
    digest: ""
    pullPolicy: IfNotPresent
  replicaCount: 2
  # A fixed address lets the forwarding rule be written before the install.
  clusterIP: ""
  resources:
    requests:
      cpu: 50m
      memory: 70Mi
  priorityClassName: ""
  nodeSelector:
    kubernetes.io/os: linux
  tolerations: []

virtualClusters:
  # Find k3k's clusters without a VirtualCluster for each.
  k3kDiscovery: false
  # Where the controller may read tenants' kubeconfig Secrets.
  secretAccess:
    namespaces: []
    all: false

lattice:
  enabled: false
  # Empty takes the region from the controller's environment.
  region: ""
  requestsPerSecond: 5
  resyncInterval: 5m
  # Remove the finalizer that AWS's own controller left on terminating Services.
  removeLegacyFinalizer: false

metrics:
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  prometheusRule:
    enabled: false
    labels: {}
  dashboard:
    enabled: false
    labels: {}
