bugfixes:
  - scale - from Kubernetes 1.33, a watch no longer renews nominations without end while the new nodes are not ready.
    Each pod gets a limited number of writes.
