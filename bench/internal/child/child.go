// Package child runs a proxy as a process of its own, as a user would.
package child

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
	"time"
)

// Build compiles sakur4d into dir and returns its path.
func Build(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "sakur4d")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "sakur4/cmd/sakur4d").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build sakur4d: %w\n%s", err, out)
	}
	return binary, nil
}

// Proxy is a running proxy.
type Proxy struct {
	URL  string
	PID  int
	Stop func()
}

// Start runs `binary proxy` with a new store in dir, and waits until it is healthy.
func Start(ctx context.Context, binary, upstream, dir string, flags ...string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	bind := listener.Addr().String()
	listener.Close()

	ctx, cancel := context.WithCancel(ctx)
	args := []string{"proxy", "--bind", bind, "--upstream", upstream, "--db", filepath.Join(dir, "store.db")}
	cmd := exec.CommandContext(ctx, binary, append(args, flags...)...)
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Start(); err != nil {
		cancel()
		return nil, err
	}
	var exit error
	exited := make(chan struct{})
	go func() {
		exit = cmd.Wait()
		close(exited)
	}()

	url := "http://" + bind
	for !healthy(ctx, url) {
		select {
		case <-exited:
			cancel()
			return nil, errors.Join(fmt.Errorf("sakur4d did not start: %s", &output), exit)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return &Proxy{url, cmd.Process.Pid, func() { cancel(); <-exited }}, nil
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
