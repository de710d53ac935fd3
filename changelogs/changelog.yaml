---
ancestor: null
releases:
  0.1.0:
    release_date: "2027-01-01"
    changes:
      release_summary: >-
        The first release. It deploys and diagnoses Cluster Autoscaler for Kubernetes 1.17 to 1.36, and scales AWS
        Auto Scaling groups in one pass. The state in the cluster and snapshot files both have format 1.
