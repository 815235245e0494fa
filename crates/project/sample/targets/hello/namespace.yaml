apiVersion: v1
kind: Namespace
metadata:
  name: hello
  labels:
    lok8s.dev/name: hello
    pod-security.kubernetes.io/enforce: restricted
