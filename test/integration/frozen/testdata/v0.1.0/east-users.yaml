---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    patchbay.dev/app: cart
    patchbay.dev/version: v1
  name: cart
  namespace: shop
  uid: 007bb939-bc5a-40e0-b0d5-6a1d4f408dee
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      patchbay.dev/app: cart
      patchbay.dev/version: v1
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        patchbay.dev/app: cart
        patchbay.dev/version: v1
    spec:
      containers:
      - image: cart
        imagePullPolicy: Always
        name: cart
        ports:
        - containerPort: 8080
          name: http
          protocol: TCP
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
---
apiVersion: patchbay.dev/v1alpha1
kind: VirtualCluster
metadata:
  finalizers:
  - patchbay.dev/cleanup
  name: tenant
  namespace: shop
  uid: 2318bfd1-be31-4063-b3db-771f39e8d63e
spec:
  fromHost:
  - service: web
    to: shop/from-host
  kubeconfigSecretRef:
    key: kubeconfig
    name: tenant
  toHost:
    allowedCIDRs:
    - 10.2.0.0/16
    backends: Endpoints
    maxServices: 100
    types:
    - LoadBalancer
---
apiVersion: multicluster.x-k8s.io/v1beta1
kind: ServiceExport
metadata:
  name: db
  namespace: shop
  uid: 0276638c-e451-43ec-a0d9-f4e2bd3bf667
spec: {}
---
apiVersion: multicluster.x-k8s.io/v1beta1
kind: ServiceExport
metadata:
  annotations:
    patchbay.dev/prefer: local,*
  name: web
  namespace: shop
  uid: bdcd0550-3d78-4abd-808c-eef2f67a3403
spec:
  exportedLabels:
    tier: front
---
apiVersion: v1
kind: Service
metadata:
  name: db
  namespace: shop
  uid: 413ab140-f12e-41d7-a639-71909e6cdfc8
spec:
  clusterIP: None
  clusterIPs:
  - None
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  - IPv6
  ipFamilyPolicy: RequireDualStack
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
    patchbay.dev/global: "true"
  name: global
  namespace: shop
  uid: 373e1d85-c1bb-4c7e-9602-86127c9660d5
spec:
  clusterIP: 10.150.93.117
  clusterIPs:
  - 10.150.93.117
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
  name: web
  namespace: shop
  uid: 65342bf2-14a0-4042-8791-6893a26e33b6
spec:
  clusterIP: 10.150.247.41
  clusterIPs:
  - 10.150.247.41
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
  - 10.1.0.3
  conditions:
    ready: true
    serving: true
    terminating: false
  hostname: db-0
  zone: a
kind: EndpointSlice
metadata:
  labels:
    endpointslice.kubernetes.io/managed-by: test
    kubernetes.io/service-name: db
  name: db-a
  namespace: shop
  uid: 4906cccb-062a-4e5d-90b7-8d1130c06eb8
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
  labels:
    endpointslice.kubernetes.io/managed-by: test
    kubernetes.io/service-name: global
  name: global-a
  namespace: shop
  uid: 54898e14-1a5e-4041-a407-65b6e65c075b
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
  labels:
    endpointslice.kubernetes.io/managed-by: test
    kubernetes.io/service-name: web
  name: web-a
  namespace: shop
  uid: 2fcf8c0f-1775-45e9-9b01-c05f72868df9
ports:
- name: http
  port: 8080
  protocol: TCP
- name: dns
  port: 5353
  protocol: UDP
