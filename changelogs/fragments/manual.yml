---
minor_changes:
  - The manual has a tutorial, a guide to ``nodefit scale`` and a glossary. ``make sandbox`` now provides ``kubectl``.
