# Chart values for east. Only the Secret peer-west is not in Git: see docs/gitops.md.
clusterName: east
image:
  repository: registry.example.com/patchbay
  tag: v0.1.0

federations:
  default:
    reach: Pods

# east imports from west...
peers:
  west:
    federations: [default]
    staleAfter: 30s

# ...and west may read what east publishes.
grants:
  west:
    federations: [default]
    tokens: [1]
