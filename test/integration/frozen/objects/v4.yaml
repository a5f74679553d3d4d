# Format 4 adds cards, the gateway's state and ports, and the slices and stand-ins that lead to it.
grant:
  metadata:
    annotations:
      patchbay.dev/card-address: gw.east.example.com:7443
      patchbay.dev/card-ca: |
        -----BEGIN CERTIFICATE-----
        MIIBjDCCATGgAwIBAgIUW72sso5/QRPiL8u1GGXvAy8MFGIwCgYIKoZIzj0EAwIw
        IjERMA8GA1UEChMIUGF0Y2hiYXkxDTALBgNVBAMTBGVhc3QwHhcNMjYxMjMxMDUz
        MTEzWhcNMzYxMjI4MDYzMTEzWjAiMREwDwYDVQQKEwhQYXRjaGJheTENMAsGA1UE
        AxMEZWFzdDBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABIojNoFbY+A8XrfrnENE
        e9DaI1+00cpuQph/nbPzfHoe+z4ep8r6tpcDRdutb4tHNZ3yU/eUKNgFbZVqztSx
        RvSjRTBDMA4GA1UdDwEB/wQEAwICBDASBgNVHRMBAf8ECDAGAQH/AgEAMB0GA1Ud
        DgQWBBQ79JDLBf6y8xUrSs2yXhb8WWZ66jAKBggqhkjOPQQDAgNJADBGAiEAnIZB
        RU0sDmXv4/srXwBeOZCOdjxCWtyAuun/C/H3aOkCIQDUsT3H/8d8LAo6X1Kxx5xq
        co8m45MSm//Q3VtpEzgqTw==
        -----END CERTIFICATE-----
      patchbay.dev/federations: default
    labels:
      patchbay.dev/grant: east
    name: grant-east.card
    namespace: patchbay-system
leaves: |
  -----BEGIN CERTIFICATE-----
  MIIBozCCAUmgAwIBAgIUVE4gOmRsMPQu0S8fXaYIjPvsXfAwCgYIKoZIzj0EAwIw
  IjERMA8GA1UEChMIUGF0Y2hiYXkxDTALBgNVBAMTBGVhc3QwHhcNMjYxMjMxMDUz
  MTEzWhcNMjcwMTMwMDYzMTEzWjAAMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE
  4wEfrXYBgr7TF1e/znXjp50Im5/L5fs5CKGxDYXo6+fp4valal8vzgI4+ze2Dfp8
  omWFYIXzlBsz4mSZDvOMxqN/MH0wDgYDVR0PAQH/BAQDAgeAMB0GA1UdJQQWMBQG
  CCsGAQUFBwMBBggrBgEFBQcDAjAfBgNVHSMEGDAWgBQ79JDLBf6y8xUrSs2yXhb8
  WWZ66jArBgNVHREBAf8EITAfgh1nYXRld2F5LmVhc3QucGF0Y2hiYXkuaW52YWxp
  ZDAKBggqhkjOPQQDAgNIADBFAiEAxvwY6uHg4vyOIRHAVbYNdFn7DzvBNWvdXGzK
  gjbhjDgCIFYrXpmBfkv9AG6gY7mBzXXOnXhPNGFsULLtsWBe/Fgs
  -----END CERTIFICATE-----
peer:
  metadata:
    name: east
  spec:
    federations:
    - default
    gateway:
      address: gw.east.example.com:7443
      ca: |
        -----BEGIN CERTIFICATE-----
        MIIBjDCCATGgAwIBAgIUW72sso5/QRPiL8u1GGXvAy8MFGIwCgYIKoZIzj0EAwIw
        IjERMA8GA1UEChMIUGF0Y2hiYXkxDTALBgNVBAMTBGVhc3QwHhcNMjYxMjMxMDUz
        MTEzWhcNMzYxMjI4MDYzMTEzWjAiMREwDwYDVQQKEwhQYXRjaGJheTENMAsGA1UE
        AxMEZWFzdDBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABIojNoFbY+A8XrfrnENE
        e9DaI1+00cpuQph/nbPzfHoe+z4ep8r6tpcDRdutb4tHNZ3yU/eUKNgFbZVqztSx
        RvSjRTBDMA4GA1UdDwEB/wQEAwICBDASBgNVHRMBAf8ECDAGAQH/AgEAMB0GA1Ud
        DgQWBBQ79JDLBf6y8xUrSs2yXhb8WWZ66jAKBggqhkjOPQQDAgNJADBGAiEAnIZB
        RU0sDmXv4/srXwBeOZCOdjxCWtyAuun/C/H3aOkCIQDUsT3H/8d8LAo6X1Kxx5xq
        co8m45MSm//Q3VtpEzgqTw==
        -----END CERTIFICATE-----
services:
  db:
    ports:
    - metadata:
        annotations:
          patchbay.dev/owner: gateway-port/shop/db
        labels:
          app.kubernetes.io/managed-by: patchbay.dev
        name: "10001"
      spec:
        cluster: east
        mode: Export
        name: db
        namespace: shop
        peers:
        - cluster: east
          federation: default
          port: 80
        port: 8080
        protocol: TCP
    - metadata:
        annotations:
          patchbay.dev/owner: gateway-port/shop/db
        labels:
          app.kubernetes.io/managed-by: patchbay.dev
        name: "10002"
      spec:
        cluster: east
        hostname: db-0
        mode: Export
        name: db
        namespace: shop
        peers:
        - cluster: east
          federation: default
          port: 80
        port: 8080
        protocol: TCP
    records:
    - metadata:
        annotations:
          patchbay.dev/owner: received/db
        labels:
          app.kubernetes.io/managed-by: patchbay.dev
        name: db-east-t4i7rkfpfwm
        namespace: shop
      spec:
        cluster: east
        federations:
        - default
        headless: true
        ipFamilies:
        - IPv4
        mode: Export
        name: db
        namespace: shop
        ports:
        - name: http
          port: 80
          protocol: TCP
        since: "2026-12-31T06:00:00Z"
    slices:
    - addressType: IPv4
      endpoints:
      - addresses:
        - 10.96.0.20
        conditions:
          ready: true
          serving: true
          terminating: false
        hostname: db-0
      - addresses:
        - 10.96.0.21
        conditions:
          ready: true
          serving: true
          terminating: false
      metadata:
        annotations:
          patchbay.dev/owner: import/db
        labels:
          endpointslice.kubernetes.io/managed-by: patchbay.dev
          kubernetes.io/service-name: db-clusterset-ykf3hvuc2zo
          multicluster.kubernetes.io/service-name: db
          multicluster.kubernetes.io/source-cluster: east
          patchbay.dev/source-cluster: east
          patchbay.dev/via: Gateway
          service.kubernetes.io/headless: ""
        name: db-east-u2bkxdv3fbl
        namespace: shop
      ports:
      - name: http
        port: 8080
        protocol: TCP
    - addressType: IPv4
      endpoints: null
      metadata:
        annotations:
          patchbay.dev/endpoints: '[{"a":"10.1.0.1","h":"db-0","z":"a","c":3},{"a":"10.1.0.2","c":3}]'
          patchbay.dev/origin: shop-db-2tu6s746hdi
          patchbay.dev/owner: import/db
          patchbay.dev/port-map: '[{"name":"http","protocol":"TCP","servicePort":80,"port":8080}]'
          patchbay.dev/withheld: Gateway
        labels:
          endpointslice.kubernetes.io/managed-by: patchbay.dev
          kubernetes.io/service-name: db-withheld-yxsv7tr6mu4
          patchbay.dev/source-cluster: east
          service.kubernetes.io/headless: ""
        name: db-east-3f65qmbvqzw
        namespace: shop
      ports: null
    standInSlices:
    - addressType: IPv4
      endpoints:
      - addresses:
        - 10.1.0.9
        conditions:
          ready: true
          serving: true
          terminating: false
      metadata:
        annotations:
          patchbay.dev/owner: stand-in/Export/db
        labels:
          endpointslice.kubernetes.io/managed-by: patchbay.dev
          kubernetes.io/service-name: via-db-0-east-e34zkogixgq
          patchbay.dev/source-cluster: east
          patchbay.dev/via: Gateway
        name: via-db-0-east-e34zkogixgq-spe2jywvaot
        namespace: shop
      ports:
      - name: tcp-8080
        port: 10002
        protocol: TCP
    - addressType: IPv4
      endpoints:
      - addresses:
        - 10.1.0.9
        conditions:
          ready: true
          serving: true
          terminating: false
      metadata:
        annotations:
          patchbay.dev/owner: stand-in/Export/db
        labels:
          endpointslice.kubernetes.io/managed-by: patchbay.dev
          kubernetes.io/service-name: via-db-east-up46lqhmd6l
          patchbay.dev/source-cluster: east
          patchbay.dev/via: Gateway
        name: via-db-east-up46lqhmd6l-eop7twidafy
        namespace: shop
      ports:
      - name: tcp-8080
        port: 10001
        protocol: TCP
    standIns:
    - metadata:
        annotations:
          patchbay.dev/owner: stand-in/Export/db
        labels:
          app.kubernetes.io/managed-by: patchbay.dev
        name: via-db-0-east-e34zkogixgq
        namespace: shop
      spec:
        clusterIPs:
        - 10.96.0.20
        ipFamilyPolicy: PreferDualStack
        ports:
        - name: tcp-8080
          port: 8080
          protocol: TCP
          targetPort: 8080
        type: ClusterIP
      status:
        loadBalancer: {}
    - metadata:
        annotations:
          patchbay.dev/owner: stand-in/Export/db
        labels:
          app.kubernetes.io/managed-by: patchbay.dev
        name: via-db-east-up46lqhmd6l
        namespace: shop
      spec:
        clusterIPs:
        - 10.96.0.21
        ipFamilyPolicy: PreferDualStack
        ports:
        - name: tcp-8080
          port: 8080
          protocol: TCP
          targetPort: 8080
        type: ClusterIP
      status:
        loadBalancer: {}
  web:
    ports:
    - metadata:
        annotations:
          patchbay.dev/owner: gateway-port/shop/web
        labels:
          app.kubernetes.io/managed-by: patchbay.dev
        name: "10000"
      spec:
        mode: Export
        name: web
        namespace: shop
        peers:
        - cluster: east
          federation: default
          port: 80
        port: 80
        protocol: TCP
    records:
    - metadata:
        annotations:
          patchbay.dev/owner: received/web
        labels:
          app.kubernetes.io/managed-by: patchbay.dev
        name: web-east-adyyzabue3a
        namespace: shop
      spec:
        cluster: east
        federations:
        - default
        ipFamilies:
        - IPv4
        mode: Export
        name: web
        namespace: shop
        ports:
        - name: http
          port: 80
          protocol: TCP
        since: "2026-12-31T06:00:00Z"
    slices:
    - addressType: IPv4
      endpoints:
      - addresses:
        - 10.1.0.9
        conditions:
          ready: true
          serving: true
          terminating: false
      metadata:
        annotations:
          patchbay.dev/owner: import/web
        labels:
          endpointslice.kubernetes.io/managed-by: patchbay.dev
          kubernetes.io/service-name: web-clusterset-shh2zoeis5h
          multicluster.kubernetes.io/service-name: web
          multicluster.kubernetes.io/source-cluster: east
          patchbay.dev/source-cluster: east
          patchbay.dev/via: Gateway
        name: web-east-3bpbn7wsgsc
        namespace: shop
      ports:
      - name: http
        port: 10000
        protocol: TCP
    - addressType: IPv4
      endpoints: null
      metadata:
        annotations:
          patchbay.dev/endpoints: '[{"a":"10.1.0.1","z":"a","c":3},{"a":"10.1.0.2","c":3}]'
          patchbay.dev/origin: shop-web-aa2jpabljtg
          patchbay.dev/owner: import/web
          patchbay.dev/port-map: '[{"name":"http","protocol":"TCP","servicePort":80,"port":8080}]'
          patchbay.dev/withheld: Gateway
        labels:
          endpointslice.kubernetes.io/managed-by: patchbay.dev
          kubernetes.io/service-name: web-withheld-w3ofgflbw5l
          patchbay.dev/source-cluster: east
          service.kubernetes.io/headless: ""
        name: web-east-jjen2ncvxg4
        namespace: shop
      ports: null
state:
  metadata:
    annotations:
      patchbay.dev/owner: gateway/gateway
    labels:
      app.kubernetes.io/managed-by: patchbay.dev
    name: patchbay-gateway
  status:
    dialsOnly: true
    links:
    - dialledBy: west
      direction: Import
      peer: east
      roundTrip: 50ms
      up: true
    replicas:
    - addresses:
      - 10.1.0.9
      listening:
      - first: 10000
        last: 10002
      name: patchbay-gateway-a
      serving: true
