---
namespace: virtgo
name: kubevirt
version: 1.0.0
readme: README.md
authors:
  - The virtgo.kubevirt contributors
description: Manage KubeVirt virtual machines and their disks, with nothing to install but this collection
license:
  - Apache-2.0
tags:
  - cloud
  - infrastructure
  - kubernetes
  - kubevirt
  - openshift
  - virtualization
dependencies: {}
# Applies to an install from git or from a checkout. Release tarballs are packed from the
# allow-list in collection/dist. A pattern with a trailing slash would match nothing.
build_ignore:
  - ".*"
  - "*/__pycache__"
  - "*/testdata"
  - "*_test.go"
  - Makefile
  - build
  - dist
  - pyproject.toml
  - tests/[!s]*
  - tests/sandbox
  - tools
