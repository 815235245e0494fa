# A sample: the agent of agent.yaml may copy the namespace `shop`. `operator install` does not apply it.
apiVersion: lockgate.dev/v1alpha1
kind: ReplicaGrant
metadata:
  name: shop
spec:
  targetNamespace: replica-lab
  sourceNamespaces: [shop]
  resources:
    - {group: "*", kind: "*"}
  allowEmptyVolumes: true
  maxTTL: 8h
  maxConcurrentReplicas: 5
  accessRoles: [viewer, deployer]
  accessSubjects:
    - {kind: ServiceAccount, name: agent, namespace: replica-lab}
