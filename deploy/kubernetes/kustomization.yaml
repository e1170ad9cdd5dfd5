# kubectl apply -k deploy/kubernetes; see docs/kubernetes.md. worker.yaml is applied apart, once for each user.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - rbac.yaml
  - network.yaml
  - daemon.yaml
# Its name changes with its content, so applying a new config restarts the daemon.
configMapGenerator:
  - name: hearth-config
    namespace: hearth
    files:
      - config.toml
images:
  - name: hearth
    # Yours, built from deploy/docker/Dockerfile with --target kubernetes.
    newName: registry.example.com/hearth
    newTag: "1"
