---
dependencies:
  - setup_namespace
  - setup_machine
