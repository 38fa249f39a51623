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
    # Imports point down through the layers of docs/development.md.
    depguard:
      rules:
        public:
          files: ["${base-path}/approvals/**", "${base-path}/normalize/**", "${base-path}/policy/**", "${base-path}/scfhash/**", "!$test"]
          deny:
            - pkg: github.com/caddyserver
              desc: a public package works in any Go server
            - pkg: github.com/caddywidgets/caddy-widgets/internal
              desc: internal packages build on the public ones
        handlers:
          files:
            - "${base-path}/internal/**"
            - "!$test"
          deny:
            - pkg: github.com/caddywidgets/caddy-widgets/internal/origins
              desc: only the root imports a handler
            - pkg: github.com/caddywidgets/caddy-widgets/internal/components
              desc: only the root imports a handler
            - pkg: github.com/caddywidgets/caddy-widgets/internal/widgetserver
              desc: only the root imports a handler
            - pkg: github.com/caddywidgets/caddy-widgets/internal/consoleserver
              desc: only the root imports a handler
            - pkg: github.com/caddywidgets/caddy-widgets/internal/adminapi
              desc: only the root imports a handler
            - pkg: github.com/caddywidgets/caddy-widgets/internal/cli
              desc: only the root imports a handler
        core:
          files:
            - "${base-path}/internal/**"
            - "!${base-path}/internal/origins/**"
            - "!${base-path}/internal/components/**"
            - "!${base-path}/internal/widgetserver/**"
            - "!${base-path}/internal/consoleserver/**"
            - "!${base-path}/internal/adminapi/**"
            - "!${base-path}/internal/cli/**"
            - "!${base-path}/internal/devserver/**"
            - "!${base-path}/internal/guard/**"
            - "!${base-path}/internal/installation/**"
            - "!${base-path}/internal/site/**"
            - "!${base-path}/internal/observe/**"
            - "!${base-path}/internal/respond/**"
            - "!${base-path}/internal/grammar/**"
            - "!${base-path}/internal/undocumented/**"
            - "!$test"
          deny:
            - pkg: github.com/caddyserver
              desc: rules, formats and storage work without Caddy
            - pkg: github.com/caddywidgets/caddy-widgets/internal/guard
              desc: it would bring Caddy with it
            - pkg: github.com/caddywidgets/caddy-widgets/internal/installation
              desc: it would bring Caddy with it
            - pkg: github.com/caddywidgets/caddy-widgets/internal/site
              desc: it would bring Caddy with it
            - pkg: github.com/caddywidgets/caddy-widgets/internal/observe
              desc: it would bring Caddy with it
            - pkg: github.com/caddywidgets/caddy-widgets/internal/respond
              desc: it would bring Caddy with it
            - pkg: github.com/caddywidgets/caddy-widgets/internal/grammar
              desc: it would bring Caddy with it
            - pkg: github.com/caddywidgets/caddy-widgets/internal/undocumented
              desc: it would bring Caddy with it
        undocumented:
          files:
            - "${base-path}/internal/undocumented/**"
            - "!$test"
          deny:
            - pkg: github.com/caddywidgets/caddy-widgets
              desc: it is about Caddy alone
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
