apiVersion: v1
kind: Service
metadata:
  name: tenant
spec:
  type: NodePort
  ports: {{ toJson .Values.ports }}
