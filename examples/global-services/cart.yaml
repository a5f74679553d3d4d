# Apply in one cluster or in all. cart.shop.svc.cluster.local then reaches the
# Pods of every cluster, its own first.
apiVersion: v1
kind: Service
metadata:
  name: cart
  namespace: shop
  annotations:
    patchbay.dev/global: "true"
    patchbay.dev/prefer: local,*
spec:
  selector: {app: cart}
  ports:
    - {name: http, port: 80, targetPort: 8080}
