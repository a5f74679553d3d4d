---
apiVersion: multicluster.x-k8s.io/v1beta1
kind: ServiceExport
metadata:
  annotations:
    patchbay.dev/prefer: local,*
  name: web
  namespace: shop
  uid: a6f172a3-cfd2-42b3-afa3-1956d54290e0
spec:
  exportedLabels:
    tier: front
---
apiVersion: v1
kind: Service
metadata:
  name: tenants
  namespace: shop
  uid: cf450097-4a5d-4b4c-9345-43bf720a8def
spec:
  allocateLoadBalancerNodePorts: true
  clusterIP: 10.151.194.26
  clusterIPs:
  - 10.151.194.26
  externalTrafficPolicy: Cluster
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    nodePort: 32354
    port: 80
    protocol: TCP
    targetPort: 8080
  sessionAffinity: None
  type: LoadBalancer
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
  uid: d0d56a76-e625-48c2-a4f6-1a3eeeef9d0f
spec:
  clusterIP: 10.151.124.99
  clusterIPs:
  - 10.151.124.99
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    port: 80
    protocol: TCP
    targetPort: 8080
  - name: dns
    port: 53
    protocol: UDP
    targetPort: 5353
  sessionAffinity: None
  type: ClusterIP
---
addressType: IPv4
apiVersion: discovery.k8s.io/v1
endpoints:
- addresses:
  - 10.2.0.5
  conditions:
    ready: true
    serving: true
    terminating: false
kind: EndpointSlice
metadata:
  labels:
    endpointslice.kubernetes.io/managed-by: test
    kubernetes.io/service-name: tenants
  name: tenants-a
  namespace: shop
  uid: 149a8aba-e951-4a68-8759-a5b8be43a32a
ports:
- name: http
  port: 8080
  protocol: TCP
---
addressType: IPv4
apiVersion: discovery.k8s.io/v1
endpoints:
- addresses:
  - 10.2.0.1
  conditions:
    ready: true
    serving: true
    terminating: false
kind: EndpointSlice
metadata:
  labels:
    endpointslice.kubernetes.io/managed-by: test
    kubernetes.io/service-name: web
  name: web-a
  namespace: shop
  uid: e94dccf6-f812-4f0d-b233-c2a19139ffdc
ports:
- name: http
  port: 8080
  protocol: TCP
- name: dns
  port: 5353
  protocol: UDP
