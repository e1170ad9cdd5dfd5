# One user's pod and volume. The two words in capitals are to be replaced; see docs/kubernetes.md.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hearth-worker-USER
  namespace: hearth-workers
spec:
  replicas: 1
  # No such service need exist: nothing reaches a worker over the network.
  serviceName: hearth-workers
  selector:
    matchLabels:
      app.kubernetes.io/name: hearth-worker
      app.kubernetes.io/instance: hearth-worker-USER
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hearth-worker
        app.kubernetes.io/instance: hearth-worker-USER
    spec:
      # The agent can read all that the pod can.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: IMAGE
          # The pod only waits. The daemon starts a worker in it, with kubectl exec.
          args: [sleep, infinity]
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 4Gi
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
