GOLANGCI_LINT_VERSION := v2.15.0
XCADDY_VERSION        := v0.4.5

GOLANGCI_LINT := .cache/tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
XCADDY        := .cache/tools/xcaddy-$(XCADDY_VERSION)/xcaddy
NODE          := .cache/tools/node
NODE_MODULES  := node_modules/.package-lock.json

export PATH := $(CURDIR)/$(NODE)/bin:$(PATH)

# Each is <Debian package>=<programs, any one of which shows that it is there>.
TEST_PACKAGES := \
	gcc=cc \
	postgresql=initdb,$(lastword $(wildcard /usr/lib/postgresql/*/bin/initdb)) \
	chromium=$(CHROMIUM),chromium,chromium-browser,google-chrome \
	firefox-esr=$(FIREFOX),firefox-esr,firefox \
	libnss3-tools=$(CERTUTIL),certutil \
	webkit2gtk-driver=$(WEBKIT),MiniBrowser,$(firstword $(wildcard /usr/lib/*/webkit2gtk-4.1/MiniBrowser)) \
	xvfb=$(XVFB),Xvfb
BENCH_PACKAGES := nghttp2-client=h2load util-linux=taskset nginx=nginx,/usr/sbin/nginx

PORT     ?= 8080
FUZZ     ?= .
FUZZTIME ?= 30s
SUITES   ?= trips crowd growth peers

# The suites time things, so they must not compete for the CPU.
.NOTPARALLEL:
.PHONY: build widget-host demo check test setup lint test-go test-browser test-xcaddy test-install cross test-crash soak fuzz
.PHONY: bench bench-console bench-calls bench-growth bench-storage bench-pages bench-browser

# As xcaddy builds, so that the two share Go's cache, with or without a C compiler.
GO_BUILD := CGO_ENABLED=0 go build -trimpath

build:
	$(GO_BUILD) -o bin/caddy ./cmd/caddy

widget-host:
	$(GO_BUILD) -o bin/widget-host ./examples/widget-host

demo: build widget-host
	@PORT=$(PORT) examples/demo/run bin/caddy .cache/demo bin/widget-host

# The quick loop. Go skips a package's tests if nothing that they read has changed.
check: lint
	go test $$(go list ./... | grep -v '/integration$$')

test: setup lint test-go test-browser test-xcaddy

setup:
	@scripts/need-packages $(TEST_PACKAGES)
	@scripts/need-node $(NODE)

# With their tests, the gate and the store import every package that has code for one system only.
lint: $(GOLANGCI_LINT) $(NODE_MODULES)
	$(GOLANGCI_LINT) run ./...
	scripts/check-modules
	go vet ./...
	GOOS=windows go vet ./internal/gate ./internal/store
	GOOS=darwin go vet ./internal/gate ./internal/store
	npm run --silent lint
	npm run --silent typecheck
	npm run --silent check:bundles

# Go cannot see that the binary has changed, so no result may come from its cache.
test-go: setup
	go build -race -o bin/caddy-race ./cmd/caddy
	CADDY="$(CURDIR)/bin/caddy-race" go test -race -count=1 ./...

test-browser: build widget-host $(NODE_MODULES)
	CADDY="$(CURDIR)/bin/caddy" npm test

# With a version, Go asks no proxy about this module.
test-xcaddy: $(XCADDY)
	@mkdir -p bin
	$(XCADDY) build $$(go list -m -f '{{.Version}}' github.com/caddyserver/caddy/v2) \
		--with "$$(go list -m)@v0.0.0=$(CURDIR)" --output bin/caddy-xcaddy
	CADDY="$(CURDIR)/bin/caddy-xcaddy" go test -race -count=1 -run '^TestExample' ./integration

test-install: $(XCADDY) build $(NODE_MODULES)
	scripts/test-install $(XCADDY) $(INSTALL)

cross:
	GOOS=linux GOARCH=amd64 $(GO_BUILD) ./...
	GOOS=darwin GOARCH=arm64 $(GO_BUILD) ./...
	GOOS=windows GOARCH=amd64 $(GO_BUILD) ./...

test-crash:
	go test -count=1 -timeout 30m -v -run 'LosesNothingThatWasAcknowledged$$' ./integration -crash-rounds 100

soak:
	go test -count=1 -timeout 10m -v -run '^TestSoak$$' ./integration -soak-reloads 200

fuzz:
	scripts/fuzz $(FUZZTIME) '$(FUZZ)'

bench: build
	@scripts/need-packages $(BENCH_PACKAGES)
	go run ./bench -caddy bin/caddy $(BENCHFLAGS)

bench-console bench-calls bench-growth bench-storage bench-pages: build
	@scripts/need-packages $(BENCH_PACKAGES)
	go run ./bench/installation -caddy bin/caddy -suite $(@:bench-%=%) $(BENCHFLAGS)

bench-browser: build $(NODE_MODULES)
	for suite in $(SUITES); do CADDY="$(CURDIR)/bin/caddy" node bench/browser/$$suite.mjs $(BENCHFLAGS) || exit; done

$(GOLANGCI_LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(XCADDY):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/caddyserver/xcaddy/cmd/xcaddy@$(XCADDY_VERSION)

$(NODE_MODULES): package.json package-lock.json | setup
	npm ci --no-audit --no-fund
