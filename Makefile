.PHONY: crash soak build demo test lint
GOLANGCI_LINT_VERSION := v2.15.0
TOOLS := $(CURDIR)/bin

build:
	go build -o bin/belay ./cmd/belay

demo: build
	@scripts/setup git chromium python3
	bin/belay demo

# The tests run one binary, built once. Go cannot see that they depend on it, hence -count=1.
test:
	@scripts/setup git chromium python3 tmux
	go build -tags crashpoints -o bin/belay-test ./cmd/belay
	BELAY_TEST_BINARY=$(TOOLS)/belay-test go test -count=1 -timeout 14m ./...

# BELAY_SEED=N kills at other moments.
crash:
	@scripts/setup git
	BELAY_KILLS=1000 go test -count=1 -timeout 2h -v -run TestCrashes ./test/night

soak:
	@scripts/setup git
	go test -tags slow -count=1 -timeout 2h -v -run TestSoak ./test/night

lint:
	@PATH="$$PATH:$(TOOLS)" command -v golangci-lint >/dev/null || \
		GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	PATH="$$PATH:$(TOOLS)" golangci-lint run ./...
