apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders-v1
  namespace: shop
  labels: &labels {patchbay.dev/app: orders, patchbay.dev/version: v1}
spec:
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      containers:
        - name: orders
          image: registry.example.com/orders:v1
          ports: [{name: http, containerPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders-v2
  namespace: shop
  labels: &labels {patchbay.dev/app: orders, patchbay.dev/version: v2}
spec:
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      containers:
        - name: orders
          image: registry.example.com/orders:v2
          ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
