# Fill a group made elsewhere with the endpoints of every cluster that exports web.
# The group needs the tags patchbay.dev/cluster and patchbay.dev/namespace.
apiVersion: patchbay.dev/v1alpha1
kind: LatticeTargetGroup
metadata:
  name: web-everywhere
spec:
  serviceKind: ServiceImport
  serviceName: web
  port: http
  arn: arn:aws:vpc-lattice:us-west-2:123456789012:targetgroup/tg-0123456789abcdef0
