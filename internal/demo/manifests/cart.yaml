apiVersion: v1
kind: Service
metadata:
  name: cart
  namespace: shop
  annotations: {patchbay.dev/global: "true"}
spec:
  ports: [{name: http, port: 80, targetPort: 8080}]
