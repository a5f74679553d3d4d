apiVersion: v2
name: patchbay
description: Makes a Kubernetes Service reachable wherever it is needed
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.31.0-0"
keywords: [multi-cluster, service-discovery, mcs-api]
annotations:
  artifacthub.io/license: Apache-2.0
