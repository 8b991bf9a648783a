PREFIX ?= /usr/local/bose
DESTDIR ?=
BIN := bin
DIST := dist
# The newest vN.N.N tag, or else a number that grows with each commit.
ifndef VERSION
VERSION := $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' 2>/dev/null || echo 0.0.$$(git rev-list --count HEAD 2>/dev/null || echo 0)))
endif

# Tools that are fetched on first use live outside the tree.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/bose
LINT_VERSION := 2.12.2
GOLANGCI_LINT ?= $(CACHE)/golangci-lint-$(LINT_VERSION)/bin/golangci-lint
# Its cache names files by their paths, so each checkout has its own.
LINT_CACHE := $(CACHE)/golangci-cache$(CURDIR)
MYSQL_VERSION ?= 9.6
MYSQLD ?= $(CACHE)/mysql-$(MYSQL_VERSION)/bin/mysqld
VITESS_VERSION := 0.24.4
VITESS ?= $(CACHE)/vitess-$(VITESS_VERSION)/bin

PACKAGES ?= ./...
TESTFLAGS ?=
LDFLAGS_GO := -X github.com/bose-workflow/bose/internal/cli.release=$(VERSION)
CLASSIC := $(shell sed -n 's/^[[:space:]]*{"\([^"]*\)", .*/\1/p' internal/classic/classic.go)

.PHONY: build test test-queues test-scripts test-mysql test-galera test-pgbouncer test-vitess vitess test-install test-grammar chaos chaos-mutants lint tools bench bench-shards demo install dist vsix extension-files clean

build:
	go build -ldflags '$(LDFLAGS_GO)' -o '$(BIN)/' ./cmd/...
	@for name in $(CLASSIC); do ln -sf bose '$(BIN)'/$$name || exit; done

# These start no goroutine, and the race detector makes their tests many times slower.
SERIAL := %/internal/picture %/lang/internal/syntax
listed = $(shell go list $(PACKAGES))
go_test = $(if $(2),go test -vet=off -timeout 40m $(1) $(TESTFLAGS) $(2))

test: test-scripts
	@$(call go_test,-race,$(filter-out $(SERIAL),$(listed)))
	@$(call go_test,,$(filter $(SERIAL),$(listed)))

# In an empty installation, so that this host's settings change nothing.
test-scripts: build
	@home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && set -x && BOSE_HOME=$$home '$(BIN)/bose' test scripts/

test-mysql: | $(MYSQLD)
	CI=true BOSE_TEST_SERVER=mysql BOSE_TEST_MYSQLD='$(MYSQLD)' go test -timeout 40m $(TESTFLAGS) $(PACKAGES)

# One package at a time: each starts three servers.
test-galera:
	CI=true BOSE_TEST_SERVER=galera go test -p 1 -timeout 60m $(TESTFLAGS) $(PACKAGES)

test-pgbouncer:
	CI=true BOSE_TEST_PGBOUNCER=true go test -timeout 40m $(TESTFLAGS) $(PACKAGES)

# They share one cluster, and skip the databases that make test covers.
ON_VITESS ?= ./internal/store/... ./e2e
test-vitess: vitess
	CI=true BOSE_TEST_VITESS='$(VITESS)' go run ./internal/testkit/withvitess go test -p 1 -timeout 2h -skip '/^(sqlite|postgres)$$|//^(sqlite|postgres)$$' $(TESTFLAGS) $(ON_VITESS)

# It times calls, so it needs a quiet machine.
test-queues:
	CI=true go test ./e2e -v -count 1 -timeout 30m -run TestAQueueIsKeptAndUsed -queues $(TESTFLAGS)

# Clones the last commit, installs it in each way, deletes the clone, and follows the manual.
test-install:
	CI=true go test ./packaging -v -count 1 -timeout 30m -run TestFromAClone -clone

# One store at a time. SEED repeats a run; STORES picks some.
STORES ?= sqlite sqlite_file postgres mariadb galera vitess
PROCESSES ?= 10000
FAULTS ?= 120
SEED ?= 0
chaos: $(filter vitess,$(STORES))
	@for store in $(STORES); do \
		case $$store in sqlite*|postgres) server=mariadb test=$$store ;; vitess) server=vitess test=vitess ;; *) server=$$store test=server ;; esac; \
		echo "chaos on $$store"; \
		CI=true BOSE_TEST_SERVER=$$server BOSE_TEST_MYSQLD='$(MYSQLD)' BOSE_TEST_VITESS='$(VITESS)' go test ./e2e/chaos -v -count 1 -timeout 2h -run "^TestChaos$$/^$$test$$" \
			-processes $(PROCESSES) -faults $(FAULTS) -seed $(SEED) || exit; \
	done

chaos-mutants: vitess
	@for server in mariadb vitess; do \
		CI=true BOSE_TEST_SERVER=$$server BOSE_TEST_VITESS='$(VITESS)' go test ./e2e/chaos -v -count 1 -timeout 1h -run MissingSafeguard \
			-mutants -processes 1000 -faults 30 -seed $(SEED) $(TESTFLAGS) || exit; \
	done

# Stored fixtures must not change, and the files of language tests are not whole scripts.
OWN_SCRIPTS := scripts internal/bench/scripts internal/web/testdata internal/engine/testdata/monkey.spl e2e/chaos/testdata e2e/testdata/flowtests

lint: tools
	@files=$$(gofmt -l .) && test -z "$$files" || { echo "run gofmt -w on: $$files" >&2; exit 1; }
	go run ./cmd/bose fmt --check $(OWN_SCRIPTS)
	go run ./cmd/bose compile --check --strict scripts >/dev/null
	go vet $(PACKAGES)
	GOLANGCI_LINT_CACHE='$(LINT_CACHE)' '$(GOLANGCI_LINT)' run --allow-serial-runners $(PACKAGES)

tools: | $(GOLANGCI_LINT)

$(GOLANGCI_LINT):
ifneq ($(shell command -v micromamba),)
	micromamba create -q -y -p '$(abspath $(@D)/..)' -c conda-forge golangci-lint=$(LINT_VERSION)
else
	GOBIN='$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
endif

$(MYSQLD):
	@command -v micromamba >/dev/null || { echo "install micromamba, or name MySQL's server: make test-mysql MYSQLD=PATH" >&2; exit 1; }
	micromamba create -q -y -p '$(CACHE)/mysql-$(MYSQL_VERSION)' -c conda-forge mysql-server=$(MYSQL_VERSION) mysql-client=$(MYSQL_VERSION)

vitess: | $(VITESS)/vttablet

$(VITESS)/etcd:
	@command -v micromamba >/dev/null || { echo "install micromamba, or name a folder with Vitess, etcd and mysqld: make test-vitess VITESS=PATH" >&2; exit 1; }
	micromamba create -q -y -p '$(abspath $(@D)/..)' -c conda-forge etcd mysql-server=8.4 mysql-client=8.4

# About eight minutes. Vitess's go.mod has exclude lines, so it can be built only as another module's tool.
$(VITESS)/vttablet: | $(VITESS)/etcd
	module=$$(mktemp -d) && trap 'rm -rf "$$module"' EXIT && cd "$$module" && go mod init vitess && \
		go get -tool $(patsubst %,vitess.io/vitess/go/cmd/%@v$(VITESS_VERSION),vtctld vtctldclient vtgate vttablet) && \
		go build -ldflags '-s -w' -o bin/ tool && mv bin/* '$(abspath $(@D))'

# About two hours. ROUNDS=1 SIZES=1000 PARTS=throughput gives a first look in a few minutes.
bench: build
	mkdir -p '$(DIST)'
	internal/bench/peers/rounds.sh >'$(DIST)/bench.jsonl'
	go run ./internal/bench/compare -chart '$(DIST)/bench.svg' <'$(DIST)/bench.jsonl'

# What a workflow costs on one, two and four shards.
PER_SHARD ?= 4096
bench-shards: vitess
	CI=true BOSE_TEST_SERVER=vitess BOSE_TEST_VITESS='$(VITESS)' go test ./internal/bench -v -count 1 -timeout 1h -run AnyNumberOfShards -per-shard $(PER_SHARD)

demo: build
	scripts/demo.sh

install: build
	packaging/install.sh '$(BIN)' '$(DESTDIR)$(PREFIX)' '$(PREFIX)'

dist: LDFLAGS_GO += -s -w
dist: build
	packaging/dist.sh '$(BIN)' '$(DIST)' '$(VERSION)' '$(PREFIX)'

# The extension is put together outside the tree, with the packages that npm fetches for it.
EXTENSION := $(CACHE)/vscode
VSCE_VERSION := 3.9.2
extension-files:
	mkdir -p '$(EXTENSION)'
	cp editors/vscode/* editors/spl.tmLanguage.json LICENSE '$(EXTENSION)'
	cd '$(EXTENSION)' && npm install --no-audit --no-fund --no-package-lock --ignore-scripts

test-grammar: extension-files
	cd '$(EXTENSION)' && BOSE_SOURCE='$(CURDIR)' node --test grammar.test.js

vsix: extension-files
	mkdir -p '$(DIST)'
	cd '$(EXTENSION)' && npx --yes --ignore-scripts @vscode/vsce@$(VSCE_VERSION) package '$(VERSION)' --no-update-package-json --no-git-tag-version \
		--allow-missing-repository --out '$(abspath $(DIST))/bose-$(VERSION).vsix'

clean:
	rm -rf bin dist
