# This Service stands for one that an operator or a chart owns.
apiVersion: v1
kind: Service
metadata:
  name: tenant
spec:
  type: LoadBalancer
  selector: {app: tenant-control-plane}
  ports:
    - {name: kube-apiserver, port: 6443}
---
# Konnectivity runs beside the API server, and its agents dial the same address.
apiVersion: patchbay.dev/v1alpha1
kind: PortAttachment
metadata:
  name: konnectivity
spec:
  serviceName: tenant
  ports:
    - {name: konnectivity-server, port: 8132}
