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
  uid: 00a45823-4844-4c12-b0a4-30ae6ff5941c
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
  uid: 67bc6d8a-77c1-4c41-88fb-29eec0ab92be
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: patchbay-outbox-reader
subjects:
- kind: ServiceAccount
  name: grant-east
  namespace: patchbay-system
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  annotations:
    patchbay.dev/digest: v1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAPVrui2OTZXWAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA==
    patchbay.dev/drain: "false"
    patchbay.dev/owner: outbox/default
    patchbay.dev/version: devel
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: heartbeat
  namespace: patchbay-fed-default
  uid: 949179ff-0025-46ac-ab76-ba6f6b5d57e5
spec:
  holderIdentity: west
  renewTime: "2026-12-25T10:20:59.290838Z"
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    patchbay.dev/copied-keys: '{"annotations":["patchbay.dev/source-name","patchbay.dev/source-namespace"]}'
    patchbay.dev/owner: tenant/shop/tenant
    patchbay.dev/source-name: web
    patchbay.dev/source-namespace: shop
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: from-host
  namespace: shop
  uid: 7a66c880-53a5-4305-a8a3-d19639eabb04
spec:
  clusterIP: 10.151.23.51
  clusterIPs:
  - 10.151.23.51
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
apiVersion: v1
kind: Service
metadata:
  annotations:
    patchbay.dev/copied-keys: '{"labels":["patchbay.dev/delegate"],"annotations":["patchbay.dev/delegate-of"]}'
    patchbay.dev/delegate-of: default
    patchbay.dev/owner: global/global
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
    patchbay.dev/delegate: "true"
  name: global
  namespace: shop
  uid: 647c7e5a-fc01-4729-9532-e51ba55bc6e0
spec:
  clusterIP: 10.151.122.78
  clusterIPs:
  - 10.151.122.78
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    port: 80
    protocol: TCP
    targetPort: 8080
  sessionAffinity: None
  type: ClusterIP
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
  uid: 4f1d2eab-891e-4fcc-b2b4-62db1daa71e6
spec:
  clusterIP: 10.151.190.135
  clusterIPs:
  - 10.151.190.135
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
  uid: 07f8cf3f-4467-406a-afc2-57bf226a066e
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
  uid: fc7e6f86-c91a-4c79-a730-e03b1395245f
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ips:
  - 10.151.190.135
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
    patchbay.dev/owner: published/shop/web
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: shop-web-fr6ol5bnjbm
  namespace: patchbay-fed-default
  uid: 47599225-4fdc-4abe-a8f8-d68e6cc32e83
spec:
  cluster: west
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
apiVersion: patchbay.dev/v1alpha1
kind: ReceivedService
metadata:
  annotations:
    patchbay.dev/owner: received/db
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: db-east-t4i7rkfpfwm
  namespace: shop
  uid: d6a45058-a6c1-4779-a27f-aeca7c7cd6c8
spec:
  cluster: east
  federations:
  - default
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
kind: ReceivedService
metadata:
  annotations:
    patchbay.dev/owner: received/global
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: global-east-pqeglwly42m
  namespace: shop
  uid: aa4018c8-ef1b-4289-9e3f-823865c26fc8
spec:
  cluster: east
  federations:
  - default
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
kind: ReceivedService
metadata:
  annotations:
    patchbay.dev/owner: received/web
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: web-east-adyyzabue3a
  namespace: shop
  uid: 6769b60d-cf07-4fd3-bbc6-a0bb54e82b67
spec:
  cluster: east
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
  since: "2026-12-25T10:20:33Z"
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
    patchbay.dev/mode: Export
    patchbay.dev/owner: published/shop/web
    patchbay.dev/port-map: '[{"name":"http","protocol":"TCP","servicePort":80,"port":8080},{"name":"dns","protocol":"UDP","servicePort":53,"port":5353}]'
    patchbay.dev/published-at: "2026-12-25T10:20:47.570835346Z"
    patchbay.dev/source-name: web
    patchbay.dev/source-namespace: shop
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: shop-web-fr6ol5bnjbm
    patchbay.dev/source-cluster: west
    service.kubernetes.io/headless: ""
  name: shop-web-aa2jpabljtg
  namespace: patchbay-fed-default
  uid: f38d2259-0211-4395-87cc-f3b280e87591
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
  uid: b82bee68-22ca-42d7-ae72-0801bcbe5916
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
    patchbay.dev/owner: tenant/shop/tenant
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: from-host
  name: from-host-4a7hpttnw3i
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: Service
    name: from-host
    uid: 7a66c880-53a5-4305-a8a3-d19639eabb04
  uid: d2fd300b-80f8-466f-9b44-5ca6b046732c
ports:
- name: dns
  port: 5353
  protocol: UDP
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
    patchbay.dev/origin: shop-global-cvobnfaodx4
    patchbay.dev/owner: global/global
    patchbay.dev/port-map: '[{"name":"http","protocol":"TCP","servicePort":80,"port":8080}]'
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: global
    patchbay.dev/source-cluster: east
  name: global-east-o6m3a7lam2a
  namespace: shop
  uid: 5c4906ba-999f-444c-85ba-170f661c3e24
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
    patchbay.dev/withheld: Preference
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: web-withheld-w3ofgflbw5l
    patchbay.dev/source-cluster: east
    service.kubernetes.io/headless: ""
  name: web-east-jjen2ncvxg4
  namespace: shop
  uid: 6a2f2960-b2c1-4035-ad1d-295d1b1eba19
ports: null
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
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: web-clusterset-shh2zoeis5h
    multicluster.kubernetes.io/service-name: web
    multicluster.kubernetes.io/source-cluster: west
    patchbay.dev/source-cluster: west
  name: web-west-l7imdbrtwbb
  namespace: shop
  uid: 58dd6a52-a544-4320-bd3e-8574da65470e
ports:
- name: http
  port: 8080
  protocol: TCP
- name: dns
  port: 5353
  protocol: UDP
