apiVersion: v1
kind: Service
metadata: {name: hello, namespace: shop}
spec:
  ports: [{name: http, port: 80, targetPort: 8080}]
