# What a cluster needs before a host can run scripts on it. An administrator applies this once.
apiVersion: v1
kind: Namespace
metadata:
  name: protoagent-scripts
  labels:
    pod-security.kubernetes.io/enforce: restricted
    # Only a warning reaches the host, since the Job's controller is what creates the pod.
    pod-security.kubernetes.io/warn: restricted
---
# No traffic in or out. This does nothing unless the cluster's network plugin enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: protoagent-scripts
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# Room for 32 runs and sessions at once, of the size in job.yaml.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: scripts
  namespace: protoagent-scripts
spec:
  hard:
    count/jobs.batch: 32
    limits.cpu: 32
    limits.memory: 32Gi
---
# The host's account is in another namespace, so that no script's pod can run under it.
apiVersion: v1
kind: Namespace
metadata:
  name: protoagent
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: host
  namespace: protoagent
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: launch
  namespace: protoagent-scripts
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  # To say why a pod didn't start.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # A WebSocket starts with a GET.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: launch
  namespace: protoagent-scripts
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: launch
subjects:
  - kind: ServiceAccount
    name: host
    namespace: protoagent
