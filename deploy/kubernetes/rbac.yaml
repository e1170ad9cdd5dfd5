# The daemon can run commands in workers' pods, and nothing else. It creates none.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hearth
  namespace: hearth
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hearth-exec
  namespace: hearth-workers
rules:
  # kubectl exec reads the pod first.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  # An exec over WebSocket is a get, and one over SPDY a create.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hearth-exec
  namespace: hearth-workers
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: hearth-exec
subjects:
  - kind: ServiceAccount
    name: hearth
    namespace: hearth
