---
dependencies:
  - setup_namespace
