---
# A stand-in for upstream's chart: the same names, labels and values, as far as the tests use them.
apiVersion: v2
name: cluster-autoscaler
version: 0.1.0
