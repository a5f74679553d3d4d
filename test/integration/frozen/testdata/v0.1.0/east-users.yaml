---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    patchbay.dev/app: cart
    patchbay.dev/version: v1
  name: cart
  namespace: shop
  uid: 696bcb6f-cf4a-462d-a2fa-1da68ab7e8fc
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
  uid: 0aa4f274-8953-4c67-ac42-b312e9ad995b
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
  uid: 0a3f018b-47d9-45eb-8b4b-5312d0ef89c5
spec: {}
---
apiVersion: multicluster.x-k8s.io/v1beta1
kind: ServiceExport
metadata:
  annotations:
    patchbay.dev/prefer: local,*
  name: web
  namespace: shop
  uid: deee2e4d-e407-4a51-a5ef-f71d4329c5ce
spec:
  exportedLabels:
    tier: front
---
apiVersion: v1
kind: Service
metadata:
  name: db
  namespace: shop
  uid: 1f5414e8-7fd1-4ea2-8923-5f4cb0c3a3d9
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
  uid: bb75227f-3435-4465-96ca-d2265f40f5fd
spec:
  clusterIP: 10.150.167.98
  clusterIPs:
  - 10.150.167.98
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
  uid: bf6436e5-f25b-4b04-9765-bddd78efc151
spec:
  clusterIP: 10.150.194.64
  clusterIPs:
  - 10.150.194.64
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
  uid: e727eac9-1d3c-4882-bbb2-8057f9dcfb9c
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
  uid: 939d7a64-d2a8-4734-b193-e890343750e3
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
  uid: 00bc273a-7320-469b-87df-e71fbf838d92
ports:
- name: http
  port: 8080
  protocol: TCP
- name: dns
  port: 5353
  protocol: UDP
