# Two revisions of one app. Patchbay makes the Services shop, shop-v1 and shop-v2.
# The revisions listen on different numbers, and shop:80 reaches both.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-v1
  labels: {patchbay.dev/app: shop, patchbay.dev/version: v1}
  annotations: {patchbay.dev/ports: "80:http"}
spec:
  selector:
    matchLabels: {patchbay.dev/app: shop, patchbay.dev/version: v1}
  template:
    metadata:
      labels: {patchbay.dev/app: shop, patchbay.dev/version: v1}
    spec:
      containers:
        - name: web
          image: registry.k8s.io/e2e-test-images/agnhost:2.53
          args: [netexec, --http-port=8080]
          ports: [{name: http, containerPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-v2
  labels: {patchbay.dev/app: shop, patchbay.dev/version: v2}
  annotations: {patchbay.dev/ports: "80:http"}
spec:
  selector:
    matchLabels: {patchbay.dev/app: shop, patchbay.dev/version: v2}
  template:
    metadata:
      labels: {patchbay.dev/app: shop, patchbay.dev/version: v2}
    spec:
      containers:
        - name: web
          image: registry.k8s.io/e2e-test-images/agnhost:2.53
          args: [netexec, --http-port=9090]
          ports: [{name: http, containerPort: 9090}]
