# A target group that follows the Service web, whose Pods wait for Lattice before
# they count as ready. It needs the chart value lattice.enabled=true; put your VPC's ID below.
apiVersion: patchbay.dev/v1alpha1
kind: LatticeTargetGroup
metadata:
  name: web
spec:
  serviceName: web
  port: http
  vpcID: vpc-0123456789abcdef0
  protocol: HTTP
  healthCheck:
    path: /
    intervalSeconds: 5
    timeoutSeconds: 2
    healthyThreshold: 2
  tags:
    team: shop
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      readinessGates:
        - conditionType: patchbay.dev/lattice
      # Keep serving while the target is deregistered.
      terminationGracePeriodSeconds: 60
      containers:
        - name: web
          image: registry.k8s.io/e2e-test-images/agnhost:2.53
          args: [netexec, --http-port=8080]
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /, port: http}
          lifecycle:
            preStop:
              sleep: {seconds: 30}
