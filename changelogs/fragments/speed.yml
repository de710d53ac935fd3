minor_changes:
  - scale - terminations overlap, so a large scale-down ends sooner. A pass sends at most 50 in ten seconds.
  - nodefit replay, nodefit savings - both take less time.
