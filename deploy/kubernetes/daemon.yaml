apiVersion: v1
kind: Service
metadata:
  name: hearth
  namespace: hearth
spec:
  type: LoadBalancer
  # Keeps clients' addresses, for the audit log and for keys with from="…".
  externalTrafficPolicy: Local
  selector:
    app.kubernetes.io/name: hearth
  ports:
    - name: ssh
      port: 22
      targetPort: ssh
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hearth
  namespace: hearth
spec:
  # One daemon holds the data. A second would be another server, with users of its own.
  replicas: 1
  # Otherwise a pod that a wrong config keeps from starting would hold up the mended one.
  podManagementPolicy: Parallel
  serviceName: hearth
  selector:
    matchLabels:
      app.kubernetes.io/name: hearth
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hearth
    spec:
      serviceAccountName: hearth
      enableServiceLinks: false
      # Longer than server.shutdown_grace.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: daemon
          image: hearth
          args: [hearth, serve]
          env:
            - {name: HEARTH_DATA, value: /var/lib/hearth}
            # kubectl keeps a cache in the home folder.
            - {name: HOME, value: /tmp}
          envFrom:
            - secretRef:
                name: hearth-api-keys
                optional: true
          ports:
            - {name: ssh, containerPort: 2222}
            - {name: metrics, containerPort: 9464}
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /var/lib/hearth}
            - {name: config, mountPath: /var/lib/hearth/config.toml, subPath: config.toml, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap:
            name: hearth-config
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
