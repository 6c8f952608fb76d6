---
dependencies:
  - setup_namespace
  - setup_machine
  - setup_kubevirt
