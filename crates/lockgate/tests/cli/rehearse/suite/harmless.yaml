# As breaking.yaml. With `is_new`, nothing of the case is live before the change.
name: release
change: A new release
after: {Deployment: {main/env/0/value: two}}
---
name: new-namespace
change: A new namespace, with a quota and its workloads
report: kubernetes/kubernetes#83562
is_new: true
after: {ResourceQuota: {spec/hard: {pods: "2"}}, Job: {}}
---
name: first-object
change: A CRD with its first object
report: kubernetes/kubectl#711
after: {CustomResourceDefinition: {}, Coupon: {}}
---
name: field-added
change: A CRD gains a field, and an object uses it
before: {CustomResourceDefinition: {}, Coupon: {}}
after: {CustomResourceDefinition: {fields/properties/code: {type: string}}, Coupon: {spec/code: SPRING}}
---
name: key-and-use
change: A key is renamed along with its use
after: {ConfigMap: {data/greeting: null, data/salutation: hello}, Deployment: {main/env/1/valueFrom/configMapKeyRef/key: salutation}}
---
name: key-unused
change: A key that nothing uses is removed
after: {ConfigMap: {data/spare: null}}
---
name: key-optional
change: An optional reference to a Secret that does not exist
after: {Deployment: {main/envFrom: [{secretRef: {name: extras, optional: true}}]}}
---
name: secret-of-others
change: A reference to a live Secret that is not in the build
others: {Secret: {metadata/name: payments}}
after: {Deployment: {main/env/2/valueFrom/secretKeyRef/name: payments}}
---
name: frozen-secret
change: A new release beside an immutable Secret
before: {Secret: {immutable: true}}
after: {Deployment: {main/env/0/value: two}}
---
name: account-and-class
change: A ServiceAccount and a PriorityClass, with their first use
after: {ServiceAccount: {}, PriorityClass: {}, Deployment: {pod/serviceAccountName: shop, pod/priorityClassName: CASE}}
---
name: port-and-target
change: A port is renamed along with its Service's target
after: {Deployment: {main/ports/0/name: www}, Service: {spec/ports/0/targetPort: www}}
---
name: quota-raised
change: The quota is raised along with the replicas
before: {ResourceQuota: {spec/hard: {pods: "1"}}}
after: {ResourceQuota: {spec/hard: {pods: "2"}}, Deployment: {spec/replicas: 2}}
---
name: one-at-a-time
change: A new release with the quota full, and `maxUnavailable` of 1
report: gke-labs/kube-agents#977
before: {Deployment: {spec/replicas: 2, spec/strategy: {rollingUpdate: {maxUnavailable: 1}}}}
others: {ResourceQuota: {spec/hard: {pods: "2"}}}
after: {Deployment: {main/env/0/value: two}}
---
name: store-rolled
change: A new release of a StatefulSet, with the quota full
before: {StatefulSet: {}}
others: {ResourceQuota: {spec/hard: {pods: "2"}}}
after: {StatefulSet: {main/env/0/value: two}}
---
name: replicas-ceded
change: The build leaves `replicas` to a scaler
kubectl: --namespace CASE scale deployment web --replicas=2
after: {Deployment: {spec/replicas: null}}
---
name: job-left-alone
change: A new release beside a Job that has run
before: {Job: {}}
after: {Deployment: {main/env/0/value: two}}
