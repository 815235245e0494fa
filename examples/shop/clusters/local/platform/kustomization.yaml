# What a platform team would put in the cluster. It is no part of the shop's build.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
