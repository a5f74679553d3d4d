apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop}
spec:
  selector: {app: api}
  ports: [{name: https, port: 6443}]
---
apiVersion: patchbay.dev/v1alpha1
kind: PortAttachment
metadata: {name: konnectivity, namespace: shop}
spec:
  serviceName: api
  ports: [{name: konnectivity, port: 8132}]
