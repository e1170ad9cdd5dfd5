# make run ARGS="--listen :2222" passes flags to the server.
ARGS ?=

.PHONY: build run test lint demo tour

build:
	go build -o bin/hearth .

run: build
	@exec bin/hearth serve --enrol $(ARGS)

# Results are not cached, since Go cannot see that sshd/e2e depends on the binary that it builds.
test:
	go test -race -count=1 ./...

lint:
	go vet ./...
	golangci-lint run ./...

demo: build
	@go run ./sshd/demo bin/hearth terminal

tour: build
	@go run ./sshd/demo bin/hearth tour
