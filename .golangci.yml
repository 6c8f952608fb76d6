---
version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - predeclared
    - reassign
    - revive
    - testifylint
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
    - depguard
  settings:
    depguard:
      rules:
        product:
          files: ["!$test", "!**/tests/**"]
          deny:
            - pkg: k8s.io/client-go/kubernetes
              desc: it links every API group, which slows each task's start
            - pkg: k8s.io/client-go/discovery
              desc: it links every API group, which slows each task's start
            - pkg: kubevirt.io/client-go/kubecli
              desc: it links every API group, which slows each task's start
        everywhere:
          deny:
            - pkg: sigs.k8s.io/controller-runtime
              desc: it compiles every API group and informer, which takes minutes
        # The layers, from the bottom up. Each names what it may import of the project.
        leaves:
          files: ["!$test", "**/internal/guard/**", "**/internal/jsonvalue/**", "**/internal/phrase/**", "**/internal/textfile/**"]
          deny: [{pkg: virtgo.kubevirt/, desc: imports point one way}]
        # The binary-module protocol.
        ansible:
          list-mode: lax
          files: ["!$test", "**/internal/ansible/**"]
          deny: [{pkg: virtgo.kubevirt/, desc: imports point one way}, {pkg: k8s.io/, desc: the protocol knows nothing of Kubernetes}]
          allow:
            - virtgo.kubevirt/internal/guard
            - virtgo.kubevirt/internal/jsonvalue
            - virtgo.kubevirt/internal/phrase
            - virtgo.kubevirt/internal/textfile
        # Kubernetes, without KubeVirt or Ansible.
        kube:
          list-mode: lax
          files: ["!$test", "**/internal/kube/**"]
          deny: [{pkg: virtgo.kubevirt/, desc: imports point one way}, {pkg: kubevirt.io/, desc: kube knows nothing of KubeVirt}]
          allow:
            - virtgo.kubevirt/internal/guard
            - virtgo.kubevirt/internal/jsonvalue
            - virtgo.kubevirt/internal/phrase
            - virtgo.kubevirt/internal/textfile
            - virtgo.kubevirt/internal/kube/
        # Objects in, decisions out.
        pure:
          list-mode: lax
          files:
            - "!$test"
            - "**/internal/virt/**"
            - "**/internal/kube/object/**"
            - "**/internal/kube/verdict/**"
            - "**/internal/kube/manifest/**"
            - "**/internal/kube/redact/**"
          deny:
            - {pkg: virtgo.kubevirt/, desc: imports point one way}
            - {pkg: net/http, desc: send no request}
            - {pkg: k8s.io/client-go, desc: send no request}
            - {pkg: kubevirt.io/client-go, desc: send no request}
          allow:
            - virtgo.kubevirt/internal/guard
            - virtgo.kubevirt/internal/jsonvalue
            - virtgo.kubevirt/internal/phrase
            - virtgo.kubevirt/internal/textfile
            - virtgo.kubevirt/internal/kube/manifest
            - virtgo.kubevirt/internal/kube/object
            - virtgo.kubevirt/internal/kube/redact
            - virtgo.kubevirt/internal/kube/verdict
            - virtgo.kubevirt/internal/kube/wording
            - virtgo.kubevirt/internal/virt$
            - virtgo.kubevirt/internal/virt/
        # Requests to KubeVirt's and CDI's subresources.
        virtclient:
          list-mode: lax
          files: ["!$test", "**/internal/virtclient/**"]
          deny: [{pkg: virtgo.kubevirt/, desc: imports point one way}]
          allow:
            - virtgo.kubevirt/internal/guard
            - virtgo.kubevirt/internal/jsonvalue
            - virtgo.kubevirt/internal/phrase
            - virtgo.kubevirt/internal/textfile
            - virtgo.kubevirt/internal/kube/
            - virtgo.kubevirt/internal/virt
        # What one task has.
        task:
          list-mode: lax
          files: ["!$test", "**/internal/task/**"]
          deny: [{pkg: virtgo.kubevirt/, desc: imports point one way}]
          allow:
            - virtgo.kubevirt/internal/guard
            - virtgo.kubevirt/internal/jsonvalue
            - virtgo.kubevirt/internal/phrase
            - virtgo.kubevirt/internal/textfile
            - virtgo.kubevirt/internal/ansible
            - virtgo.kubevirt/internal/kube/
            - virtgo.kubevirt/internal/virt
        # Flows may use each other.
        flow:
          list-mode: lax
          files: ["!$test", "**/internal/flow/**"]
          deny: [{pkg: virtgo.kubevirt/, desc: imports point one way}]
          allow:
            - virtgo.kubevirt/internal/guard
            - virtgo.kubevirt/internal/jsonvalue
            - virtgo.kubevirt/internal/phrase
            - virtgo.kubevirt/internal/textfile
            - virtgo.kubevirt/internal/ansible
            - virtgo.kubevirt/internal/flow/
            - virtgo.kubevirt/internal/kube/
            - virtgo.kubevirt/internal/task
            - virtgo.kubevirt/internal/virt
        # Modules never import each other.
        top:
          list-mode: lax
          files: ["!$test", "**/modules/**", "**/internal/inventory/**", "**/internal/lookup/**", "**/internal/tunnel/**"]
          deny: [{pkg: virtgo.kubevirt/, desc: imports point one way}]
          allow: [virtgo.kubevirt/internal/]
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # Errors are whole sentences for the playbook's author (ST1005).
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008]
    testifylint:
      # Numbers decoded from JSON are exact, and assert.Error may be followed by checks that still say something.
      disable: [float-compare, require-error]
  exclusions:
    presets: [comments, std-error-handling]
    rules:
      - linters: [revive]
        text: "^(error-strings|unused-parameter):"
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
