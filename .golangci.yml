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
            - pkg: sigs.k8s.io/controller-runtime
              desc: it is made for long-lived processes, and only the sandbox is one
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
