---
dependencies:
  - setup_namespace
  - setup_kubevirt
