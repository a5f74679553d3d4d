# Stay local while at least two Pods are ready here; else add west; else add the rest.
apiVersion: multicluster.x-k8s.io/v1beta1
kind: ServiceExport
metadata:
  name: web
  namespace: shop
  annotations:
    patchbay.dev/prefer: local,west,*
    patchbay.dev/min-ready: "2"
---
# East or nothing.
apiVersion: multicluster.x-k8s.io/v1beta1
kind: ServiceExport
metadata:
  name: db
  namespace: shop
  annotations:
    patchbay.dev/prefer: east
