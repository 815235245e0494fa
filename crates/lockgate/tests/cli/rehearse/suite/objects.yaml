# What the cases are made of. The first five are in every case; a case adds another by naming its kind.
# CASE stands for the case's name, which is also its namespace.
{apiVersion: v1, kind: Namespace, metadata: {name: CASE}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: CASE}, data: {greeting: hello, spare: unused}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: CASE}, stringData: {pin: "4711"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: CASE}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, tier: front}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: "lockgate.test/busybox:1"
          command: [httpd, -f, -p, "8080", -h, /etc]
          ports: [{name: http, containerPort: 8080}]
          resources: {requests: {cpu: 1m, memory: 8Mi}, limits: {memory: 64Mi}}
          env:
            - {name: RELEASE, value: one}
            - {name: GREETING, valueFrom: {configMapKeyRef: {name: settings, key: greeting}}}
            - {name: PIN, valueFrom: {secretKeyRef: {name: db, key: pin}}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: CASE}
spec: {selector: {app: web, tier: front}, ports: [{port: 80, targetPort: http}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store, namespace: CASE}
spec:
  replicas: 1
  serviceName: store
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - {name: main, image: "lockgate.test/busybox:1", command: [sleep, "9999"], env: [{name: RELEASE, value: one}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: CASE}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: "lockgate.test/busybox:1", command: [sh, -c, "true"], env: [{name: RELEASE, value: one}]}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: shop, namespace: CASE}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: team, namespace: CASE}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: team, namespace: CASE}
spec: {limits: [{type: Container, max: {memory: 128Mi}}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: CASE}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: CASE}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: CASE}, value: 10}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: CASE}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
    - {expression: "has(object.metadata.labels.tier)", message: every Pod needs the label tier}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: CASE}
spec:
  policyName: CASE
  validationActions: [Deny]
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: CASE}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: coupons.CASE.example.com}
spec:
  group: CASE.example.com
  scope: Namespaced
  names: {kind: Coupon, plural: coupons}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {percent: {type: integer}}}
---
{apiVersion: CASE.example.com/v1, kind: Coupon, metadata: {name: spring, namespace: CASE}, spec: {percent: 50}}
