version: "2"

run:
  build-tags: [e2e, bench, browser, promtool]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilnesserr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: a derivation has no clock; pass the time in
    revive:
      rules:
        - name: blank-imports
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: indent-error-flow
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration
    depguard:
      # Imports point from cli to controller and inspect, from those to apply,
      # remote and derive, and on to api.
      rules:
        api-stands-alone:
          list-mode: lax
          files: ["${base-path}/api/**", "!$test"]
          deny:
            - {pkg: patchbay.dev/patchbay/internal, desc: other projects import the API}
        derive-is-pure:
          list-mode: lax
          files: ["**/internal/derive/**", "!$test"]
          allow:
            - patchbay.dev/patchbay/internal/derive
            - k8s.io/client-go/applyconfigurations
          deny:
            - {pkg: patchbay.dev/patchbay/internal, desc: derivations import only the API and each other}
            - {pkg: sigs.k8s.io/controller-runtime, desc: a derivation has no client}
            - {pkg: k8s.io/client-go, desc: a derivation has no client}
            - {pkg: net/http, desc: a derivation does no I/O}
            - {pkg: os, desc: a derivation does no I/O}
            - {pkg: log, desc: a derivation does not log}
            - {pkg: k8s.io/klog, desc: a derivation does not log}
            - {pkg: github.com/go-logr, desc: a derivation does not log}
            - {pkg: github.com/prometheus, desc: a derivation keeps no metrics}
        features-stand-apart:
          list-mode: lax
          files: ["**/internal/controller/*/*.go", "!$test"]
          allow:
            - patchbay.dev/patchbay/internal/controller/feature
          deny:
            - {pkg: patchbay.dev/patchbay/internal/controller, desc: no feature imports another or the manager}
        shared-packages-know-no-feature:
          list-mode: lax
          files: ["**/internal/{apply,inspect,kube,lattice,metrics,remote,report,settings,ui}/**", "!$test"]
          deny:
            - {pkg: patchbay.dev/patchbay/internal/controller, desc: controllers import this package}
        cli-is-on-top:
          list-mode: lax
          files: ["**/internal/**", "!$test"]
          deny:
            - {pkg: patchbay.dev/patchbay/internal/cli, desc: only main imports the CLI}
            - {pkg: patchbay.dev/patchbay/test, desc: the product does not import its tests}
        aws-in-one-place:
          list-mode: lax
          files: ["$all", "!**/internal/lattice/**", "!${base-path}/test/**", "!$test"]
          deny:
            - {pkg: github.com/aws, desc: only internal/lattice imports the AWS SDK}
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: internal/derive/
      - linters: [forbidigo, gocognit, unparam]
        path: _test\.go
      # Nothing can be done about a failure to release what is no longer needed.
      - linters: [errcheck]
        source: ^\s*defer .*(\.Close|os\.Remove|os\.RemoveAll)\(

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [patchbay.dev/patchbay]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
