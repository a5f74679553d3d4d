apiVersion: multicluster.x-k8s.io/v1beta1
kind: ServiceExport
metadata:
  name: web
  namespace: shop
  annotations: {patchbay.dev/prefer: "local,*"}
