---
apiVersion: multicluster.x-k8s.io/v1beta1
kind: ServiceExport
metadata:
  annotations:
    patchbay.dev/prefer: local,*
  name: web
  namespace: shop
  uid: 204780d4-ff64-40e3-8f6e-fae9bd19335f
spec:
  exportedLabels:
    tier: front
---
apiVersion: v1
kind: Service
metadata:
  name: tenants
  namespace: shop
  uid: b9cb4fc4-36ec-4788-9cca-f6fd5ba6ff25
spec:
  allocateLoadBalancerNodePorts: true
  clusterIP: 10.151.77.26
  clusterIPs:
  - 10.151.77.26
  externalTrafficPolicy: Cluster
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    nodePort: 31408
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
  uid: 0b4b19c1-bde6-4020-b495-b8f888618fad
spec:
  clusterIP: 10.151.36.19
  clusterIPs:
  - 10.151.36.19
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
  uid: a132b4e6-ed65-461d-8947-67cadacdb000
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
  uid: 506c9f61-9b13-49f4-845f-18eec3545229
ports:
- name: http
  port: 8080
  protocol: TCP
- name: dns
  port: 5353
  protocol: UDP
