# Chart values for west. Only the Secret peer-east is not in Git: see docs/gitops.md.
clusterName: west
image:
  repository: registry.example.com/patchbay
  tag: v0.1.0

federations:
  default:
    reach: Pods

# west imports from east...
peers:
  east:
    federations: [default]
    staleAfter: 30s

# ...and east may read what west publishes.
grants:
  east:
    federations: [default]
    tokens: [1]
