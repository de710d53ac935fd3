minor_changes:
  - >-
    scale - a node is now removed even if its pods fit elsewhere only when packed tightly. The pass steers each pod to its
    planned node, with the soft taint ``nodefit.io/avoid``. That needs no new right.
  - scale - ``consolidate`` now packs the new nodes exactly, and finds replacements on clusters with no spare room.
  - >-
    scale - a consolidation must now save ``consolidation_min_saving_per_pod`` for each pod that it moves, since small
    savings caused many evictions. To replace nodes as eagerly as before, set the option to 0.
