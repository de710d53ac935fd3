minor_changes:
  - scale - terminations overlap, so a large scale-down ends sooner. A pass sends at most 50 in ten seconds.
  - nodefit replay, nodefit savings - both take less time.
  - scale - with more than 2,000 pods, a plan's list of pods comes from the API server's watch cache. Drains still read pods live.
