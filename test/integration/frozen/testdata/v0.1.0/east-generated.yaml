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
  uid: 460a4d95-bccb-4396-81a6-4a435a42821d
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
  uid: 2be16bf8-398e-4a8a-9758-0630fbe6ad59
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
    patchbay.dev/digest: v1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEYw4dAlzwrEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAALNbW/2rgp8SAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB9w7rVJcBtCAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMRERF+FRNpcAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAphD7FNXzSpsAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAALnDOU57ae5pAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA==
    patchbay.dev/drain: "false"
    patchbay.dev/owner: outbox/default
    patchbay.dev/version: devel
  labels:
    app.kubernetes.io/managed-by: patchbay.dev
  name: heartbeat
  namespace: patchbay-fed-default
  uid: d5c73498-d8d2-46f2-8b84-1ad44d11d77c
spec:
  holderIdentity: east
  renewTime: "2026-12-25T10:01:57.278764Z"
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
  uid: e739dd40-8986-43ab-9983-797e8afd46a2
spec:
  clusterIP: 10.150.246.113
  clusterIPs:
  - 10.150.246.113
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
  uid: 07b4c7be-c030-4862-b881-745db300def6
spec:
  clusterIP: 10.150.218.112
  clusterIPs:
  - 10.150.218.112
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
    patchbay.dev/source-uid: cf450097-4a5d-4b4c-9345-43bf720a8def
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
    uid: 0aa4f274-8953-4c67-ac42-b312e9ad995b
  uid: bf3c3383-8b08-4625-bde8-0e91bbd0a73c
spec:
  allocateLoadBalancerNodePorts: true
  clusterIP: 10.150.242.39
  clusterIPs:
  - 10.150.242.39
  externalTrafficPolicy: Cluster
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    nodePort: 30198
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
  uid: dd937d23-d037-4edc-a266-dd76e93931d9
spec:
  clusterIP: 10.150.138.169
  clusterIPs:
  - 10.150.138.169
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
  uid: 2849f0af-7fab-4328-ae73-58cf48f469d2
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
  uid: 750e6e70-1c6d-40dd-9b7b-7def7e621988
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ips:
  - 10.150.138.169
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
  uid: 504756c0-0c78-4dec-b436-9ef3aef25240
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
  since: "2026-12-25T10:01:43Z"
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
  uid: ef23703e-d241-44fc-a084-77b99c55f2ac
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
  since: "2026-12-25T10:01:43Z"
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
  uid: 4e4b21f0-093e-40ac-8916-cc666d6620c2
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
  since: "2026-12-25T10:01:43Z"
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
  uid: 8b8b7f81-f383-4898-9ed0-fe058ca9910e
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
  since: "2026-12-25T10:01:37Z"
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
    patchbay.dev/published-at: "2026-12-25T10:01:46.378831728Z"
    patchbay.dev/source-name: db
    patchbay.dev/source-namespace: shop
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: shop-db-jwlio6i6x3k
    patchbay.dev/source-cluster: east
    service.kubernetes.io/headless: ""
  name: shop-db-2tu6s746hdi
  namespace: patchbay-fed-default
  uid: 7a36b778-55e7-466a-b3a4-90cf0f534175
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
    patchbay.dev/published-at: "2026-12-25T10:01:46.382317245Z"
    patchbay.dev/source-name: global
    patchbay.dev/source-namespace: shop
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: shop-global-46qwvojdnlc
    patchbay.dev/source-cluster: east
    service.kubernetes.io/headless: ""
  name: shop-global-cvobnfaodx4
  namespace: patchbay-fed-default
  uid: 65a606a4-0bc3-47e0-8ab7-fb8c9f88fd2d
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
    patchbay.dev/published-at: "2026-12-25T10:01:46.378303229Z"
    patchbay.dev/source-name: web
    patchbay.dev/source-namespace: shop
  labels:
    endpointslice.kubernetes.io/managed-by: patchbay.dev
    kubernetes.io/service-name: shop-web-fr6ol5bnjbm
    patchbay.dev/source-cluster: east
    service.kubernetes.io/headless: ""
  name: shop-web-aa2jpabljtg
  namespace: patchbay-fed-default
  uid: 0aad2fd5-b76c-4221-8def-afb79587b4af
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
  uid: 86092d01-fcf5-4bdf-bbc5-eed4242fb481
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
    uid: bf3c3383-8b08-4625-bde8-0e91bbd0a73c
  uid: eb62d947-db5a-44db-b2b4-752c28e8f233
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
  uid: 4c8170b2-219c-4b87-8b35-2aa7959076f7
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
  uid: 4784e71b-dd32-4fe5-a204-c09485f90d67
ports: null
