---
image:
  repository: registry.k8s.io/autoscaling/cluster-autoscaler
extraArgs:
  logtostderr: true
  v: 4
rbac:
  serviceAccount: {}
