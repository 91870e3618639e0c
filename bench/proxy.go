package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

func buildProxy(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "sakur4d")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "sakur4/cmd/sakur4d").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build sakur4d: %w\n%s", err, out)
	}
	return binary, nil
}

// startProxy runs sakur4d as a user would, with a new store in dir, and waits until it is healthy.
func startProxy(ctx context.Context, o options, upstream, dir string) (url string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	bind := listener.Addr().String()
	listener.Close()

	ctx, cancel := context.WithCancel(ctx)
	args := []string{"proxy", "--bind", bind, "--upstream", upstream, "--db", filepath.Join(dir, "store.db")}
	cmd := exec.CommandContext(ctx, o.binary, append(args, strings.Fields(o.proxyFlags)...)...)
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	var exit error
	exited := make(chan struct{})
	go func() {
		exit = cmd.Run()
		close(exited)
	}()

	url = "http://" + bind
	for !healthy(ctx, url) {
		select {
		case <-exited:
			cancel()
			return "", nil, errors.Join(fmt.Errorf("sakur4d did not start: %s", &output), exit)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return url, func() { cancel(); <-exited }, nil
}

func healthy(ctx context.Context, url string) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/health", nil)
	if err != nil {
		return false
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}
