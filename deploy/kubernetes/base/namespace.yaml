apiVersion: v1
kind: Namespace
metadata:
  name: tumble
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# Holds the autoscaler's 20 servers, the 5 more of a rolling update, and a wedge.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: tumble
spec:
  hard: {requests.cpu: "120", requests.memory: 240Gi}
