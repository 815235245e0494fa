# The operator's identity, and all that it may do.
apiVersion: v1
kind: Namespace
metadata:
  name: lockgate-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Guests' ServiceAccounts lie outside the replicas, so that no Pod can run as one.
apiVersion: v1
kind: Namespace
metadata:
  name: lockgate-guests
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lockgate-operator
  namespace: lockgate-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lockgate-operator
rules:
  # Requests. It can write neither a grant nor an approval.
  - apiGroups: [lockgate.dev]
    resources: [replicagrants, replicaapprovals]
    verbs: [get, list, watch]
  - apiGroups: [lockgate.dev]
    resources: [clusterreplicas, replicamirrorruns, replicareceipts]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [lockgate.dev]
    resources: [replicaaccesses, replicamirrors]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [lockgate.dev]
    resources:
      - clusterreplicas/status
      - replicaaccesses/status
      - replicamirrors/status
      - replicamirrorruns/status
      - replicareceipts/status
    verbs: [patch]
  # Sources, and the health of copies.
  - apiGroups: [""]
    resources:
      - configmaps
      - events
      - limitranges
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - podtemplates
      - replicationcontrollers
      - resourcequotas
      - secrets
      - serviceaccounts
      - services
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [get, list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [get, list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotclasses]
    verbs: [get]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # RBAC cannot say "its own". The admission policy below does.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    verbs: [create, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [lockgate-operator-writer, lockgate-guest-viewer, lockgate-guest-deployer, lockgate-guest-admin, view]
    verbs: [bind]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots, volumesnapshotcontents]
    verbs: [get, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lockgate-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lockgate-operator}
subjects:
  - {kind: ServiceAccount, name: lockgate-operator, namespace: lockgate-system}
---
# To copy a custom kind, add a ClusterRole with this label that can get, list, create and patch it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lockgate-operator-custom
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {lockgate.dev/aggregate-to-operator: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lockgate-operator-custom
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lockgate-operator-custom}
subjects:
  - {kind: ServiceAccount, name: lockgate-operator, namespace: lockgate-system}
---
# The operator binds this to itself in each namespace that it makes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lockgate-operator-writer
rules:
  - apiGroups: [""]
    resources:
      - configmaps
      - limitranges
      - persistentvolumeclaims
      - pods
      - podtemplates
      - replicationcontrollers
      - resourcequotas
      - secrets
      - serviceaccounts
      - services
    verbs: [create, patch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [create, patch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [create, patch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [create, patch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [create, patch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, patch]
  # A copied Role may hold rights that the operator does not.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    verbs: [create, patch, escalate, bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lockgate-operator
  namespace: lockgate-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [watch, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lockgate-operator
  namespace: lockgate-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lockgate-operator}
subjects:
  - {kind: ServiceAccount, name: lockgate-operator, namespace: lockgate-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lockgate-operator
  namespace: lockgate-guests
rules:
  - apiGroups: [""]
    resources: [serviceaccounts, serviceaccounts/token]
    verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lockgate-operator
  namespace: lockgate-guests
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lockgate-operator}
subjects:
  - {kind: ServiceAccount, name: lockgate-operator, namespace: lockgate-system}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lockgate-operator-fence
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: ["*"]}
    excludeResourceRules:
      - {apiGroups: [lockgate.dev, authorization.k8s.io], apiVersions: ["*"], operations: ["*"], resources: ["*"]}
  matchConditions:
    - name: is-the-operator
      expression: request.userInfo.username == 'system:serviceaccount:lockgate-system:lockgate-operator'
  variables:
    - name: it
      expression: "oldObject != null ? oldObject : object"
    - name: resource
      expression: request.resource.resource
    - name: isMarked
      expression: variables.it.metadata.?annotations[?'lockgate.dev/owner'].hasValue()
    - name: isInside
      expression: >-
        variables.resource != 'namespaces' && namespaceObject != null &&
        (namespaceObject.metadata.name in ['lockgate-system', 'lockgate-guests'] ||
         has(namespaceObject.metadata.labels) && 'lockgate.dev/replica' in namespaceObject.metadata.labels)
    - name: isOwnNamespace
      expression: variables.resource == 'namespaces' && variables.it.metadata.name.startsWith('lg-')
    - name: isSnapshot
      expression: request.resource.group == 'snapshot.storage.k8s.io'
    - name: isHandover
      expression: >-
        variables.it.metadata.name.startsWith('lockgate-access-') && (
          variables.resource == 'secrets' && variables.it.type == 'lockgate.dev/kubeconfig' ||
          variables.resource == 'roles' && variables.it.rules.all(rule,
            rule.verbs == ['get'] && rule.resourceNames == [variables.it.metadata.name]) ||
          variables.resource == 'rolebindings' && variables.it.roleRef.kind == 'Role' &&
            variables.it.roleRef.name == variables.it.metadata.name)
  validations:
    - expression: >-
        variables.isInside ||
        variables.isMarked && (variables.isOwnNamespace || variables.isSnapshot || variables.isHandover)
      message: the operator writes only in its own namespaces and in replicas
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: lockgate-operator-fence
spec:
  policyName: lockgate-operator-fence
  validationActions: [Deny]
---
# Bind this, in a target namespace, to those who approve its replicas.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lockgate-approver
rules:
  - apiGroups: [lockgate.dev]
    resources: [clusterreplicas]
    verbs: [get, list, watch]
  - apiGroups: [lockgate.dev]
    resources: [replicaapprovals]
    verbs: [get, list, create]
