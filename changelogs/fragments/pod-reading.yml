---
minor_changes:
  - scale - the scratch volumes of Istio, Linkerd, metrics-server, CoreDNS, the CSI controllers and a few other add-ons
    no longer keep a node. Any other ``emptyDir`` and every ``hostPath`` still does.
  - command - add ``nodefit --version``. ``nodefit scale --help`` leads with the ten most used options.
  - requirements - botocore is required in place of boto3.
bugfixes:
  - scale - many pending claims for local volumes no longer make a pass slow.
