# A sample: one trust group, with one agent in it. `operator install` does not apply it.
apiVersion: v1
kind: Namespace
metadata:
  name: replica-lab
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: agent
  namespace: replica-lab
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lockgate-agent
  namespace: replica-lab
rules:
  - apiGroups: [lockgate.dev]
    resources: [clusterreplicas, replicaaccesses, replicamirrors]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [lockgate.dev]
    resources: [replicamirrorruns]
    verbs: [get, list, watch, create]
  - apiGroups: [lockgate.dev]
    resources: [replicareceipts]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lockgate-agent
  namespace: replica-lab
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lockgate-agent}
subjects:
  - {kind: ServiceAccount, name: agent, namespace: replica-lab}
---
# For `replica grants`. Grants are cluster-scoped, and hold no credential.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lockgate-grant-reader
rules:
  - apiGroups: [lockgate.dev]
    resources: [replicagrants]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lockgate-grant-reader-replica-lab
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lockgate-grant-reader}
subjects:
  - {kind: ServiceAccount, name: agent, namespace: replica-lab}
