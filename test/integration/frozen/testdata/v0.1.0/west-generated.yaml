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
  uid: bb70d314-240a-428b-b527-2c0b62bef41b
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
  uid: 92f89c5c-be49-42f8-b41f-659913bf1819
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
    patchbay.dev/digest: v1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEYw4dAlzwrEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAALNbW/2rgp8SAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA==
    patchbay.dev/drain: "false"
    patchbay.dev/owner: outbox/default
    patchbay.dev/version: devel
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: heartbeat
  namespace: patchbay-fed-default
  uid: b5951017-02ef-482e-a1fa-6246d077b17a
spec:
  holderIdentity: west
  renewTime: "2026-12-25T10:01:57.182406Z"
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
  uid: 0403e833-8a3c-4a13-93ca-6b101495e3a7
spec:
  clusterIP: 10.151.130.6
  clusterIPs:
  - 10.151.130.6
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
  uid: 660ed52c-0904-4b5c-b345-ab8d7e5e7c72
spec:
  clusterIP: 10.151.11.184
  clusterIPs:
  - 10.151.11.184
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
  uid: 7d293f75-8f56-4d49-a643-4c2e4efd5f5e
spec:
  clusterIP: 10.151.115.123
  clusterIPs:
  - 10.151.115.123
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
  uid: bc096b59-4d17-46b2-82b3-b67ed7d8fd24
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
  uid: 205a3a23-bad6-47f2-b4cc-aeb8e741d562
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ips:
  - 10.151.115.123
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
  uid: f5b0a514-961a-4c29-8ef3-9f8fd6fade28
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
  since: "2026-12-25T10:01:37Z"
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
  uid: a2294621-e1b9-4e5b-9e57-03b0996a53f6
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
  since: "2026-12-25T10:01:43Z"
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
  uid: e748691c-599d-4c0c-b768-c8d748a8bf7c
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
  since: "2026-12-25T10:01:43Z"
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
  uid: 40d66eaf-1569-4a78-833c-3971c508ea57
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
  since: "2026-12-25T10:01:43Z"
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
    patchbay.dev/published-at: "2026-12-25T10:01:45.416735861Z"
    patchbay.dev/source-name: web
    patchbay.dev/source-namespace: shop
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: shop-web-fr6ol5bnjbm
    patchbay.dev/source-cluster: west
    service.kubernetes.io/headless: ""
  name: shop-web-aa2jpabljtg
  namespace: patchbay-fed-default
  uid: 027c1cf7-0897-485b-ad9d-6ea8b80a18ac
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
  uid: b0e3b4a0-82a6-4ad5-b8ae-fa30e722f723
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
    uid: 0403e833-8a3c-4a13-93ca-6b101495e3a7
  uid: 0c91c0f2-7ea0-4ac7-8522-8d89e038fe48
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
  uid: af7d8775-5e55-400a-b0a2-47c6928d1791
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
  uid: 876e9fa6-5354-47ff-bea0-2e6609de8a2d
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
  uid: 00ec75e7-ef2b-4d95-ab53-edca5651029c
ports:
- name: http
  port: 8080
  protocol: TCP
- name: dns
  port: 5353
  protocol: UDP
