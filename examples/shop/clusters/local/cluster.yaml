apiVersion: cluster.lok8s.dev/v1beta1
kind: Local
metadata:
  name: local
spec:
  bootstrap:
    - ./platform
