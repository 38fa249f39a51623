version: "2"

run:
  timeout: 10m
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    # Imports point one way: the root, then internal, then the public packages.
    depguard:
      rules:
        public:
          files: ["${base-path}/approvals/**", "${base-path}/normalize/**", "${base-path}/policy/**", "${base-path}/scfhash/**", "!$test"]
          deny:
            - pkg: github.com/caddyserver
              desc: a public package works in any Go server
            - pkg: github.com/caddywidgets/caddy-widgets/internal
              desc: internal packages build on the public ones
        internal:
          files: ["${base-path}/internal/**", "!${base-path}/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/caddyserver
              desc: only the root and internal/cli know Caddy
            - pkg: github.com/caddywidgets/caddy-widgets/internal/cli
              desc: it would bring Caddy with it
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    paths:
      - node_modules

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
