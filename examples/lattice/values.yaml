lattice:
  enabled: true
  region: us-west-2
serviceAccount:
  annotations:
    # IAM roles for service accounts. EKS Pod Identity needs no annotation.
    eks.amazonaws.com/role-arn: arn:aws:iam::123456789012:role/patchbay
