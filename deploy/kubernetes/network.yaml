# These hold only if the cluster's network plugin enforces network policies.

# The daemon takes SSH, and nothing else. Its way out stays open: the addresses of
# the API server and of the models differ from cluster to cluster.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: daemon
  namespace: hearth
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: hearth
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: ssh
---
# A worker takes nothing, since exec comes through the kubelet. It reaches DNS and public addresses.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: workers
  namespace: hearth-workers
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
          podSelector:
            matchLabels:
              k8s-app: kube-dns
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock:
            cidr: 2000::/3
