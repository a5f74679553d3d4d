---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    patchbay.dev/owner: outbox/default
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/metadata.name: patchbay-fed-default
  name: patchbay-fed-default
  uid: e625f77a-5f92-4959-b460-e16469762cbe
spec:
  finalizers:
  - kubernetes
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    patchbay.dev/owner: outbox/default
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: patchbay-outbox-reader
  namespace: patchbay-fed-default
  uid: f2f60c2e-d4ff-41c1-8b3a-553557124156
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: patchbay-outbox-reader
subjects:
- kind: ServiceAccount
  name: grant-west
  namespace: patchbay-system
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  annotations:
    patchbay.dev/digest: v1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAANsKRY8mbLgDAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAH9PCWq6apPIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA==
    patchbay.dev/drain: "false"
    patchbay.dev/owner: outbox/default
    patchbay.dev/version: devel
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: heartbeat
  namespace: patchbay-fed-default
  uid: bd6fbdcb-78e4-49ca-be19-db5a6c6c7879
spec:
  holderIdentity: east
  renewTime: "2026-12-25T10:20:59.237967Z"
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    patchbay.dev/copied-keys: '{"labels":["patchbay.dev/app"],"annotations":["patchbay.dev/served-ports"]}'
    patchbay.dev/owner: app/cart
    patchbay.dev/served-ports: '[{"name":"http","port":8080,"protocol":"TCP","targetPort":"http"}]'
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
    patchbay.dev/app: cart
  name: cart
  namespace: shop
  uid: 5bd374e7-584d-4072-ad22-8604d22d37fe
spec:
  clusterIP: 10.150.163.53
  clusterIPs:
  - 10.150.163.53
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    port: 8080
    protocol: TCP
    targetPort: http
  selector:
    patchbay.dev/app: cart
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    patchbay.dev/copied-keys: '{"labels":["patchbay.dev/app","patchbay.dev/version"],"annotations":["patchbay.dev/served-ports"]}'
    patchbay.dev/owner: app/cart
    patchbay.dev/served-ports: '[{"name":"http","port":8080,"protocol":"TCP","targetPort":"http"}]'
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
    patchbay.dev/app: cart
    patchbay.dev/version: v1
  name: cart-v1
  namespace: shop
  uid: fbb619d2-76aa-49a5-9c09-d7a061ff22cf
spec:
  clusterIP: 10.150.195.217
  clusterIPs:
  - 10.150.195.217
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    port: 8080
    protocol: TCP
    targetPort: http
  selector:
    patchbay.dev/app: cart
    patchbay.dev/version: v1
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    patchbay.dev/copied-keys: '{"labels":["patchbay.dev/virtual-cluster"],"annotations":["patchbay.dev/source-name","patchbay.dev/source-namespace","patchbay.dev/source-uid"]}'
    patchbay.dev/owner: host/tenant
    patchbay.dev/source-name: tenants
    patchbay.dev/source-namespace: shop
    patchbay.dev/source-uid: b9cb4fc4-36ec-4788-9cca-f6fd5ba6ff25
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
    patchbay.dev/virtual-cluster: tenant
  name: tenants-shop-tenant-b6vggeu7qu5
  namespace: shop
  ownerReferences:
  - apiVersion: patchbay.dev/v1alpha1
    controller: true
    kind: VirtualCluster
    name: tenant
    uid: 2318bfd1-be31-4063-b3db-771f39e8d63e
  uid: 417c4efc-431e-4904-af2e-89aa756a1377
spec:
  allocateLoadBalancerNodePorts: true
  clusterIP: 10.150.88.86
  clusterIPs:
  - 10.150.88.86
  externalTrafficPolicy: Cluster
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    nodePort: 30464
    port: 80
    protocol: TCP
    targetPort: 8080
  sessionAffinity: None
  type: LoadBalancer
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    patchbay.dev/owner: import/web
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: web-clusterset-shh2zoeis5h
  namespace: shop
  uid: 997c9462-67a2-4a2f-bbae-a0fb4b3d9e5f
spec:
  clusterIP: 10.150.47.97
  clusterIPs:
  - 10.150.47.97
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    port: 80
    protocol: TCP
    targetPort: 80
  - name: dns
    port: 53
    protocol: UDP
    targetPort: 53
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: multicluster.x-k8s.io/v1beta1
kind: ServiceImport
metadata:
  annotations:
    patchbay.dev/owner: import/db
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: db
  namespace: shop
  uid: 569968ae-79d2-447c-b3bf-c29d9fe41a33
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ports:
  - name: http
    port: 80
    protocol: TCP
  sessionAffinity: None
  type: Headless
---
apiVersion: multicluster.x-k8s.io/v1beta1
kind: ServiceImport
metadata:
  annotations:
    multicluster.kubernetes.io/derived-service: web-clusterset-shh2zoeis5h
    patchbay.dev/copied-keys: '{"labels":["tier"],"annotations":["multicluster.kubernetes.io/derived-service"]}'
    patchbay.dev/owner: import/web
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
    tier: front
  name: web
  namespace: shop
  uid: 0b87ccf0-8671-44da-bccb-0470c811b7b5
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ips:
  - 10.150.47.97
  ports:
  - name: http
    port: 80
    protocol: TCP
  - name: dns
    port: 53
    protocol: UDP
  sessionAffinity: None
  type: ClusterSetIP
---
apiVersion: patchbay.dev/v1alpha1
kind: PublishedService
metadata:
  annotations:
    patchbay.dev/owner: published/shop/db
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: shop-db-jwlio6i6x3k
  namespace: patchbay-fed-default
  uid: f67e5d5d-18f4-41ba-a2a4-dc7c75866019
spec:
  cluster: east
  headless: true
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  mode: Export
  name: db
  namespace: shop
  ports:
  - name: http
    port: 80
    protocol: TCP
  sessionAffinity: None
  since: "2026-12-25T10:20:33Z"
---
apiVersion: patchbay.dev/v1alpha1
kind: PublishedService
metadata:
  annotations:
    patchbay.dev/owner: published/shop/global
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: shop-global-46qwvojdnlc
  namespace: patchbay-fed-default
  uid: df36d3ef-687b-411b-b64b-e57c098b2be8
spec:
  cluster: east
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  mode: Global
  name: global
  namespace: shop
  ports:
  - name: http
    port: 80
    protocol: TCP
    targetPort: 8080
  sessionAffinity: None
  since: "2026-12-25T10:20:33Z"
---
apiVersion: patchbay.dev/v1alpha1
kind: PublishedService
metadata:
  annotations:
    patchbay.dev/owner: published/shop/web
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: shop-web-fr6ol5bnjbm
  namespace: patchbay-fed-default
  uid: 66022ce8-ea21-4ee0-a36f-9f149c0764d4
spec:
  cluster: east
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  labels:
    tier: front
  mode: Export
  name: web
  namespace: shop
  ports:
  - name: http
    port: 80
    protocol: TCP
  - name: dns
    port: 53
    protocol: UDP
  prefer: local,*
  sessionAffinity: None
  since: "2026-12-25T10:20:33Z"
---
apiVersion: patchbay.dev/v1alpha1
kind: ReceivedService
metadata:
  annotations:
    patchbay.dev/owner: received/web
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: web-west-lobligcdntq
  namespace: shop
  uid: 887071e5-d047-464a-9e4f-01ec94466b92
spec:
  cluster: west
  federations:
  - default
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  labels:
    tier: front
  mode: Export
  name: web
  namespace: shop
  ports:
  - name: http
    port: 80
    protocol: TCP
  - name: dns
    port: 53
    protocol: UDP
  prefer: local,*
  sessionAffinity: None
  since: "2026-12-25T10:20:45Z"
---
addressType: IPv4
apiVersion: discovery.k8s.io/v1
endpoints:
- addresses:
  - 10.1.0.3
  conditions:
    ready: true
    serving: true
    terminating: false
  hostname: db-0
  zone: a
kind: EndpointSlice
metadata:
  annotations:
    patchbay.dev/mode: Export
    patchbay.dev/owner: published/shop/db
    patchbay.dev/port-map: '[{"name":"http","protocol":"TCP","servicePort":80,"port":8080}]'
    patchbay.dev/published-at: "2026-12-25T10:20:48.350584049Z"
    patchbay.dev/source-name: db
    patchbay.dev/source-namespace: shop
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: shop-db-jwlio6i6x3k
    patchbay.dev/source-cluster: east
    service.kubernetes.io/headless: ""
  name: shop-db-2tu6s746hdi
  namespace: patchbay-fed-default
  uid: 9b93c28d-e931-4058-bbe3-71ef67bd987c
ports:
- name: http
  port: 8080
  protocol: TCP
---
addressType: IPv4
apiVersion: discovery.k8s.io/v1
endpoints:
- addresses:
  - 10.1.0.4
  conditions:
    ready: true
    serving: true
    terminating: false
kind: EndpointSlice
metadata:
  annotations:
    patchbay.dev/mode: Global
    patchbay.dev/owner: published/shop/global
    patchbay.dev/port-map: '[{"name":"http","protocol":"TCP","servicePort":80,"port":8080}]'
    patchbay.dev/published-at: "2026-12-25T10:20:48.350148323Z"
    patchbay.dev/source-name: global
    patchbay.dev/source-namespace: shop
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: shop-global-46qwvojdnlc
    patchbay.dev/source-cluster: east
    service.kubernetes.io/headless: ""
  name: shop-global-cvobnfaodx4
  namespace: patchbay-fed-default
  uid: cb4607df-61fe-4407-9c42-fa21fa04679c
ports:
- name: http
  port: 8080
  protocol: TCP
---
addressType: IPv4
apiVersion: discovery.k8s.io/v1
endpoints:
- addresses:
  - 10.1.0.1
  conditions:
    ready: true
    serving: true
    terminating: false
- addresses:
  - 10.1.0.2
  conditions:
    ready: true
    serving: true
    terminating: false
kind: EndpointSlice
metadata:
  annotations:
    patchbay.dev/mode: Export
    patchbay.dev/owner: published/shop/web
    patchbay.dev/port-map: '[{"name":"http","protocol":"TCP","servicePort":80,"port":8080},{"name":"dns","protocol":"UDP","servicePort":53,"port":5353}]'
    patchbay.dev/published-at: "2026-12-25T10:20:48.30328814Z"
    patchbay.dev/source-name: web
    patchbay.dev/source-namespace: shop
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: shop-web-fr6ol5bnjbm
    patchbay.dev/source-cluster: east
    service.kubernetes.io/headless: ""
  name: shop-web-aa2jpabljtg
  namespace: patchbay-fed-default
  uid: c44b893c-098c-47f2-887c-7c121217f48d
ports:
- name: http
  port: 8080
  protocol: TCP
- name: dns
  port: 5353
  protocol: UDP
---
addressType: IPv4
apiVersion: discovery.k8s.io/v1
endpoints:
- addresses:
  - 10.1.0.3
  conditions:
    ready: true
    serving: true
    terminating: false
  hostname: db-0
  zone: a
kind: EndpointSlice
metadata:
  annotations:
    patchbay.dev/origin: shop-db-2tu6s746hdi
    patchbay.dev/owner: import/db
    patchbay.dev/port-map: '[{"name":"http","protocol":"TCP","servicePort":80,"port":8080}]'
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: db-clusterset-ykf3hvuc2zo
    multicluster.kubernetes.io/service-name: db
    multicluster.kubernetes.io/source-cluster: east
    patchbay.dev/source-cluster: east
    service.kubernetes.io/headless: ""
  name: db-east-tzi3zeti3wr
  namespace: shop
  uid: bf9b1b6b-2f1a-451b-acc6-62e5a53cf3e8
ports:
- name: http
  port: 8080
  protocol: TCP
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
  annotations:
    patchbay.dev/owner: host/tenant
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: tenants-shop-tenant-b6vggeu7qu5
    patchbay.dev/virtual-cluster: tenant
  name: tenants-shop-tenant-b6vggeu7qu5-xjxkggsbfzt
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: Service
    name: tenants-shop-tenant-b6vggeu7qu5
    uid: 417c4efc-431e-4904-af2e-89aa756a1377
  uid: 260143d2-3000-422a-9795-93f41fa8757e
ports:
- name: http
  port: 8080
  protocol: TCP
---
addressType: IPv4
apiVersion: discovery.k8s.io/v1
endpoints:
- addresses:
  - 10.1.0.1
  conditions:
    ready: true
    serving: true
    terminating: false
- addresses:
  - 10.1.0.2
  conditions:
    ready: true
    serving: true
    terminating: false
kind: EndpointSlice
metadata:
  annotations:
    patchbay.dev/origin: shop-web-aa2jpabljtg
    patchbay.dev/owner: import/web
    patchbay.dev/port-map: '[{"name":"http","protocol":"TCP","servicePort":80,"port":8080},{"name":"dns","protocol":"UDP","servicePort":53,"port":5353}]'
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: web-clusterset-shh2zoeis5h
    multicluster.kubernetes.io/service-name: web
    multicluster.kubernetes.io/source-cluster: east
    patchbay.dev/source-cluster: east
  name: web-east-7mhit67od6p
  namespace: shop
  uid: 87ab29c7-3518-4327-8536-5abd5c8e5a59
ports:
- name: http
  port: 8080
  protocol: TCP
- name: dns
  port: 5353
  protocol: UDP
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
  annotations:
    patchbay.dev/origin: shop-web-aa2jpabljtg
    patchbay.dev/owner: import/web
    patchbay.dev/port-map: '[{"name":"http","protocol":"TCP","servicePort":80,"port":8080},{"name":"dns","protocol":"UDP","servicePort":53,"port":5353}]'
    patchbay.dev/withheld: Preference
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: web-withheld-w3ofgflbw5l
    patchbay.dev/source-cluster: west
    service.kubernetes.io/headless: ""
  name: web-west-ietay5tqncs
  namespace: shop
  uid: d1740d66-07ef-4f66-9b8c-2123709aa819
ports: null
