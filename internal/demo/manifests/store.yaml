apiVersion: v1
kind: Service
metadata: {name: store, namespace: shop}
spec:
  type: LoadBalancer
  ports: [{name: http, port: 80, targetPort: 8080}]
