# Workers have a namespace of their own, so that the daemon's right to exec ends at its border,
# and a ResourceQuota there bounds all users together.
apiVersion: v1
kind: Namespace
metadata:
  name: hearth
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Namespace
metadata:
  name: hearth-workers
  labels:
    pod-security.kubernetes.io/enforce: restricted
