# For a TenantControlPlane named "tenant", whose worker nodes are in 10.20.0.0/24.
apiVersion: patchbay.dev/v1alpha1
kind: VirtualCluster
metadata:
  name: tenant
  namespace: team-b
spec:
  kubeconfigSecretRef:
    name: tenant-admin-kubeconfig
    key: admin.svc
  toHost:
    backends: NodePorts
    allowedCIDRs: [10.20.0.0/24]
    annotations:
      metallb.io/address-pool: tenants
    maxServices: 10
