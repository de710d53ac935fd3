---
minor_changes:
  - scale - the scratch volumes of Istio, Linkerd, metrics-server, CoreDNS, the CSI controllers and a few other add-ons
    no longer keep a node. Any other ``emptyDir`` and every ``hostPath`` still does.
