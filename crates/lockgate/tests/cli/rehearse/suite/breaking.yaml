# `before` is deployed, `others` is then applied by kubectl, and `after` is the change. Each maps a kind of
# objects.yaml to edits, by path: pod/ is the Pod's spec, main/ its container, fields/ a definition's schema.
# `rule` is the finding to expect, and `line` a piece of the line that it must point at.
# `report` is a public report of a failure of this kind.
name: privileged
change: A container becomes privileged, under the `baseline` level
report: open-policy-agent/gatekeeper#2633
rule: pod_security
line: privileged
before: {Namespace: {metadata/labels: {pod-security.kubernetes.io/enforce: baseline}}}
after: {Deployment: {main/securityContext: {privileged: true}}}
---
name: level-raised
change: The namespace goes to `restricted`, which its Pods do not meet
report: adyanth/cloudflare-operator#110
rule: pod_security
line: restricted
after: {Namespace: {metadata/labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
name: level-raised-earlier
change: A new release, after someone else raised the level
report: open-policy-agent/gatekeeper#2633
rule: pod_security
kubectl: label namespace CASE pod-security.kubernetes.io/enforce=restricted
after: {Deployment: {main/env/0/value: two}}
---
name: no-room-to-surge
change: A new release, with the quota full
report: kubernetes/kubernetes#89209
rule: quota
others: {ResourceQuota: {spec/hard: {pods: "1"}}}
after: {Deployment: {main/env/0/value: two}}
---
name: scaled-past-quota
change: More replicas than the quota holds
rule: quota
line: replicas
others: {ResourceQuota: {spec/hard: {pods: "2"}}}
after: {Deployment: {spec/replicas: 3}}
---
name: stalls-half-way
change: Larger requests, of which the quota holds only the first Pod
report: ministryofjustice/cloud-platform#590
rule: quota
line: 3m
before: {Deployment: {spec/replicas: 2}}
others: {ResourceQuota: {spec/hard: {requests.cpu: 5m}}}
after: {Deployment: {main/resources/requests/cpu: 3m}}
---
name: limit-dropped
change: A limit that the quota counts is dropped
rule: quota
line: resources
others: {ResourceQuota: {spec/hard: {limits.memory: 1Gi}}}
after: {Deployment: {main/resources/limits: null}}
---
name: quota-lowered
change: The quota is lowered below what is in use
rule: quota
line: 4Mi
before: {ResourceQuota: {spec/hard: {requests.memory: 1Gi}}}
after: {ResourceQuota: {spec/hard: {requests.memory: 4Mi}}}
---
name: store-past-quota
change: A StatefulSet whose last Pod the quota does not hold
rule: quota
line: replicas
others: {ResourceQuota: {spec/hard: {pods: "2"}}}
after: {StatefulSet: {spec/replicas: 2}}
---
name: above-maximum
change: A limit above the LimitRange's maximum
report: zalando-incubator/kubernetes-on-aws#278
rule: limit_range
line: 256Mi
others: {LimitRange: {}}
after: {Deployment: {main/resources/limits/memory: 256Mi}}
---
name: above-default
change: A request above the LimitRange's default limit
report: kubernetes/website#45630
rule: limit_range
line: 70m
others: {LimitRange: {spec/limits/0/default: {cpu: 50m}}}
after: {Deployment: {main/resources/requests/cpu: 70m}}
---
name: range-tightened
change: The LimitRange is tightened below the live Pods
rule: limit_range
line: 32Mi
before: {LimitRange: {}}
after: {LimitRange: {spec/limits/0/max/memory: 32Mi}}
---
name: policy-on-pods
change: A new workload whose Pods an admission policy denies
rule: admission_policy
others: {ValidatingAdmissionPolicy: {}, ValidatingAdmissionPolicyBinding: {}}
after: {StatefulSet: {}}
---
name: policy-on-objects
change: A Deployment that an admission policy denies
report: ansible/galaxy-operator#198
rule: admission_policy
line: replicas
others:
  ValidatingAdmissionPolicy:
    spec/matchConstraints/resourceRules/0: {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments]}
    spec/validations/0: {expression: object.spec.replicas <= 2}
  ValidatingAdmissionPolicyBinding: {}
after: {Deployment: {spec/replicas: 3}}
---
name: policy-added
change: A new admission policy that the live Pods do not meet
rule: admission_policy
line: owner
after:
  ValidatingAdmissionPolicy: {spec/validations/0: {expression: has(object.metadata.labels.owner)}}
  ValidatingAdmissionPolicyBinding: {}
---
name: selector-changed
change: A label is added to a Deployment's selector
report: tektoncd/results#145
rule: immutable_field
line: tier
after: {Deployment: {spec/selector/matchLabels/tier: front}}
---
name: store-reshaped
change: A StatefulSet gets another `serviceName`
report: helm/charts#7803
rule: immutable_field
line: serviceName
before: {StatefulSet: {}}
after: {StatefulSet: {main/env/0/value: two, spec/serviceName: other}}
---
name: job-changed
change: A Job's template changes
report: backube/volsync#291
rule: immutable_field
line: two
before: {Job: {}}
after: {Job: {main/env/0/value: two}}
---
name: frozen-settings
change: An immutable ConfigMap is edited
rule: immutable_field
line: howdy
before: {ConfigMap: {immutable: true}}
after: {ConfigMap: {data/greeting: howdy}}
---
name: replicas-contested
change: The build sets `replicas`, which a scaler has taken
report: pulumi/pulumi-kubernetes#2491
rule: field_conflict
line: replicas
kubectl: --namespace CASE scale deployment web --replicas=2
after: {Deployment: {main/env/0/value: two}}
---
name: unknown-field
change: A misspelt field
rule: refused
line: replica
after: {Deployment: {spec/replica: 2}}
---
name: no-account
change: A ServiceAccount that does not exist
report: helm/charts#19100
rule: missing_service_account
line: serviceAccountName
after: {Deployment: {pod/serviceAccountName: shop}}
---
name: no-priority-class
change: A PriorityClass that does not exist
report: cert-manager/approver-policy#403
rule: missing_class
line: priorityClassName
after: {Deployment: {pod/priorityClassName: gold}}
---
name: no-runtime-class
change: A RuntimeClass that does not exist
rule: missing_class
line: runtimeClassName
after: {Deployment: {pod/runtimeClassName: gvisor}}
---
name: no-storage-class
change: A claim of a StorageClass that does not exist
rule: missing_class
line: storageClassName
after:
  PersistentVolumeClaim: {spec/storageClassName: fast}
  Deployment: {pod/volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}
---
name: no-config-map
change: A volume of a ConfigMap that does not exist
rule: missing_object
line: pages
after:
  Deployment: {pod/volumes: [{name: www, configMap: {name: pages}}], main/volumeMounts: [{name: www, mountPath: /www}]}
---
name: no-secret-key
change: A Secret key that does not exist
report: epinio/epinio#2085
rule: missing_key
line: password
after: {Deployment: {main/env/2/valueFrom/secretKeyRef/key: password}}
---
name: key-renamed
change: A ConfigMap key is renamed under running Pods
report: concourse/concourse-chart#289
rule: missing_key
line: data
after: {ConfigMap: {data/greeting: null, data/salutation: hello}}
---
name: key-of-others
change: A key is removed that a workload outside the build uses
rule: missing_key
line: data
others: {StatefulSet: {main/env/0: {name: SPARE, valueFrom: {configMapKeyRef: {name: settings, key: spare}}}}}
after: {ConfigMap: {data/spare: null}}
---
name: service-astray
change: A Service's selector changes, and its Pods' labels do not
report: devops-ia/helm-opencti#258
rule: service_without_pods
line: frontend
after: {Service: {spec/selector/tier: frontend}}
---
name: label-dropped
change: The Pods lose a label that their Service selects
report: jaegertracing/jaeger-operator#1076
rule: service_without_pods
line: labels
after: {Deployment: {spec/template/metadata/labels/tier: null}}
---
name: port-renamed
change: A container's port is renamed, and its Service's target is not
report: kubernetes/kubernetes#83145
rule: missing_port
line: www
after: {Deployment: {main/ports/0/name: www}}
---
name: port-moved
change: A container moves to another port, and its Service does not
rule: missing_port
line: "9090"
before: {Service: {spec/ports/0/targetPort: 8080}}
after: {Deployment: {main/command/3: "9090", main/ports/0/containerPort: 9090}}
---
name: ingress-astray
change: A Service drops the port that a live Ingress uses
rule: missing_port
line: "8000"
others: {Ingress: {}}
after: {Service: {spec/ports/0/port: 8000}}
---
name: field-required
change: A CRD requires a field that live objects lack
report: operator-framework/operator-lifecycle-manager#3342
rule: rejects_live_object
line: '"code"'
before: {CustomResourceDefinition: {}}
others: {Coupon: {}}
after: {CustomResourceDefinition: {fields/required: [code], fields/properties/code: {type: string}}}
---
name: range-narrowed
change: A CRD narrows a range, past a live object in another namespace
rule: rejects_live_object
line: maximum
before: {CustomResourceDefinition: {}}
others: {Coupon: {metadata/namespace: default}}
after: {CustomResourceDefinition: {fields/properties/percent/maximum: 20}}
---
name: version-dropped
change: A CRD drops the version that objects are stored in
report: kubernetes-sigs/karpenter#2157
rule: rejects_live_object
line: v2
before: {CustomResourceDefinition: {}}
others: {Coupon: {}}
after: {CustomResourceDefinition: {spec/versions/0/name: v2}}
---
name: crash-loop
change: A container ends at once
rule: crash_loop
needs_pods: true
after: {Deployment: {main/command: [sh, -c, "echo no database; exit 3"]}}
---
name: probe-fails
change: A readiness probe asks for a page that is not there
rule: not_ready
needs_pods: true
after: {Deployment: {main/readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2}}}
---
name: image-unknown
change: An image that is not there
rule: not_ready
needs_pods: true
after: {Deployment: {main/image: "localhost/unknown:2", main/imagePullPolicy: Never}}
