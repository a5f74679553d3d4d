# Format 3 adds the record of a takeover, the mark on a namespace, and the slices of an app's restricted port.
namespace:
  metadata:
    name: com
    annotations: {patchbay.dev/created-by: patchbay.dev}
takenOver:
  metadata:
    name: cart
    namespace: shop
    labels: {app.kubernetes.io/managed-by: patchbay.dev, patchbay.dev/delegate: "true"}
    annotations:
      patchbay.dev/owner: global/cart
      patchbay.dev/delegate-of: default
      patchbay.dev/taken-over: spec,patchbay.dev/delegate-of
app:
  metadata:
    name: web
    namespace: shop
    uid: 5f0c1d1e-7a52-4c0e-9d57-0d6f3f1f2a10
    labels: {app.kubernetes.io/managed-by: patchbay.dev, patchbay.dev/app: web}
    annotations:
      patchbay.dev/owner: app/web
      patchbay.dev/served-ports: '[{"name":"tcp-8080","port":8080,"protocol":"TCP","targetPort":8080}]'
  spec:
    selector: {patchbay.dev/app: web}
    ports: [{name: tcp-8080, port: 8080, protocol: TCP, targetPort: declared-only}]
appSlice:
  metadata:
    name: web-tcp-8080-cqhk47dqc77
    namespace: shop
    labels:
      endpointslice.kubernetes.io/managed-by: patchbay.dev
      kubernetes.io/service-name: web
      patchbay.dev/app: web
    annotations: {patchbay.dev/owner: app/web}
    ownerReferences: [{apiVersion: v1, kind: Service, name: web, uid: 5f0c1d1e-7a52-4c0e-9d57-0d6f3f1f2a10}]
  addressType: IPv4
  ports: [{name: tcp-8080, port: 8080, protocol: TCP}]
  endpoints: [{addresses: [10.1.0.1], targetRef: {kind: Pod, name: web-1}}]
