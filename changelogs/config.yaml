---
title: nodefit.autoscaler
changes_file: changelog.yaml
changes_format: combined
notesdir: fragments
keep_fragments: false
prelude_section_name: release_summary
sections:
  - [major_changes, Major Changes]
  - [minor_changes, Minor Changes]
  - [breaking_changes, Breaking Changes and Upgrade Steps]
  - [removed_features, Removed Features]
  - [security_fixes, Security Fixes]
  - [bugfixes, Bugfixes]
