version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - errorlint
    - forbidigo
    - forcetypeassert
    - gocritic
    - gosec
    - misspell
    - nilerr
    - nilnil
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - depguard
  settings:
    depguard:
      rules:
        one-importer:
          files: ["!**/internal/github/*.go"]
          deny: [{pkg: github.com/google/go-github, desc: only internal/github speaks to GitHub}]
        model:
          files: ["**/internal/model/*.go", "!$test"]
          deny: [{pkg: agentgate, desc: the model imports nothing of ours}]
        providers:
          files:
            - "**/*.go"
            - "!**/internal/provider/*/**"
            - "!**/rules/*/**"
            - "!**/internal/{builtin,dev}/**"
            - "!**/cmd/**"
            - "!$test"
          deny:
            - {pkg: agentgate/internal/provider/, desc: only a provider's own packages and the wiring import it}
            - {pkg: agentgate/rules/, desc: only the wiring imports a provider's rules}
        engine:
          files: ["**/internal/{policy,review,approval,report,provider,compare,program,workflow,shell,tree}/*.go", "!$test"]
          deny:
            - {pkg: agentgate/internal/builtin, desc: the engine is given its providers}
            - {pkg: agentgate/internal/cli, desc: the engine imports no interface}
        app:
          files: ["**/internal/{cli,action,pullrequest}/**", "!$test"]
          deny: [{pkg: agentgate/internal/app/, desc: only the App has a database and a queue}]
        no-io:
          files:
            - "**/internal/provider/claude/**/*.go"
            - "**/internal/{compare,program,workflow,shell,policy,review,approval,report}/*.go"
            - "**/rules/**"
            - "!**/internal/provider/claude/commands/*.go"
            - "!$test"
          deny:
            - {pkg: os, desc: the engine does no I/O}
            - {pkg: net/http, desc: the engine does no I/O}
    forbidigo:
      forbid:
        - {pattern: '^(fmt\.Print(|f|ln)|print|println)$'}
        - {pattern: '^syntax\.NewParser$', msg: only internal/shell parses shell}
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
          arguments: [disableChecksOnMethods]
        - name: package-comments
        - name: var-naming
        - name: error-strings
        - name: receiver-naming
        - name: unused-parameter
  exclusions:
    rules:
      # Tests run the programs and read the files that they made, and hold sample mistakes.
      - {path: _test\.go, linters: [gosec, misspell]}
      - {path: ^internal/shell/, text: NewParser, linters: [forbidigo]}
      # These print to the terminal as they go.
      - {path: ^cmd/(probe|bench)/, linters: [forbidigo]}

formatters:
  enable: [gofmt, goimports, golines]
  settings:
    golines:
      max-len: 120
      reformat-tags: false
    goimports:
      local-prefixes: [agentgate]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
