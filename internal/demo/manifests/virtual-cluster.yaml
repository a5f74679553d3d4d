apiVersion: patchbay.dev/v1alpha1
kind: VirtualCluster
metadata: {name: tenant, namespace: team-a}
spec:
  kubeconfigSecretRef: {name: tenant-kubeconfig}
  toHost:
    allowedCIDRs: [10.1.9.0/24]
