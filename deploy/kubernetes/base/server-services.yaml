apiVersion: v1
kind: Service
metadata:
  name: tumble-servers
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: tumble-server}
  ports: [{name: metrics, port: 9464}]
---
# nginx resolves each name only once, but a pod's address can change. So each server gets a Service with a fixed address.
apiVersion: v1
kind: Service
metadata:
  name: tumble-0
spec:
  selector: {statefulset.kubernetes.io/pod-name: tumble-0}
  ports: [{name: grpc, port: 50051}]
---
apiVersion: v1
kind: Service
metadata:
  name: tumble-1
spec:
  selector: {statefulset.kubernetes.io/pod-name: tumble-1}
  ports: [{name: grpc, port: 50051}]
