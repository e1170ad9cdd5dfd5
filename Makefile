# make run ARGS="--listen :2222" passes flags to the server.
ARGS ?=

# The packages with goroutines that share anything run under the race detector.
RACE = ./engine/... ./workspace/... ./keys/... ./tui/...

.PHONY: build run test lint demo tour

build:
	go build -o bin/hearth .

run: build
	@exec bin/hearth serve --enrol $(ARGS)

test:
	go test -race $(RACE)
	go test -count=1 ./sshd/...

lint:
	go vet ./...
	golangci-lint run ./...

demo: build
	@go run ./sshd/demo bin/hearth terminal

tour: build
	@go run ./sshd/demo bin/hearth tour
