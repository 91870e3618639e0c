// Package llamatest runs a real llama-server on tiny models that it makes
// itself. The replies are nonsense, but the tokenizer, the template, the slots
// and the caches are the real ones, at tens of thousands of tokens a second.
package llamatest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"sakur4/backend/embedded/chatml"
)

// ErrNoBinary means that llama-server is not installed.
var ErrNoBinary = errors.New("llama-server not found: set LLAMA_SERVER or add it to PATH")

// Server is a llama-server process. Stop and Restart must not run concurrently.
type Server struct {
	URL string

	binary, model, port string
	flags               []string
	log                 log
	stop                func()
}

// ReasoningFlags returns the flags that replace a tiny model's template with
// one that renders reasoning and drops it before the last user message.
func ReasoningFlags() []string { return []string{"--jinja", "--chat-template", chatml.Jinja(true)} }

// Launch starts llama-server on a free loopback port and waits until it is
// healthy. The context bounds that wait only; the server runs until Stop.
func Launch(ctx context.Context, model string, flags ...string) (*Server, error) {
	binary, err := findBinary()
	if err != nil {
		return nil, err
	}
	port, err := freePort(ctx)
	if err != nil {
		return nil, fmt.Errorf("find a free port: %w", err)
	}
	s := &Server{URL: "http://127.0.0.1:" + port, binary: binary, model: model, port: port, flags: flags, stop: func() {}}
	if err := s.Restart(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Restart starts a new process on the same port, with empty caches. The flags
// follow those of Launch, so they win where both set an option.
func (s *Server) Restart(ctx context.Context, flags ...string) error {
	s.Stop()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), s.binary, "-m", s.model, "--host", "127.0.0.1", "--port", s.port)
	cmd.Args = append(append(cmd.Args, s.flags...), flags...)
	cmd.Stdout, cmd.Stderr = &s.log, &s.log
	cmd.WaitDelay = time.Second // a router's children inherit the log's pipe
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start llama-server: %w", err)
	}
	alive, exited := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait() // the log says more than the exit status
		exited()
	}()
	s.stop = func() {
		_ = cmd.Process.Kill() // fails only when it has already exited
		<-alive.Done()
	}
	if err := s.await(ctx, alive.Done()); err != nil {
		s.Stop()
		return fmt.Errorf("start llama-server: %w; its log ends:\n%s", err, s.logEnd())
	}
	return nil
}

// Stop kills the process, if it runs, and waits for it.
func (s *Server) Stop() { s.stop() }

// Log returns all that the server has printed, across restarts.
func (s *Server) Log() string { return s.log.String() }

func (s *Server) logEnd() string {
	lines := strings.Split(strings.TrimSpace(s.Log()), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}

func (s *Server) await(ctx context.Context, exited <-chan struct{}) error {
	for !s.healthy(ctx) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-exited:
			return errors.New("it exited")
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func (s *Server) healthy(ctx context.Context) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/health", nil)
	if err != nil {
		return false
	}
	req.Close = true // an idle connection would hold one of the server's threads
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false
	}
	_ = resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// findBinary treats a wrong LLAMA_SERVER as a mistake, not as a missing install.
func findBinary() (string, error) {
	named := os.Getenv("LLAMA_SERVER")
	path, err := exec.LookPath(cmp.Or(named, "llama-server"))
	switch {
	case err == nil:
		return path, nil
	case named == "":
		return "", ErrNoBinary
	default:
		return "", fmt.Errorf("LLAMA_SERVER: %w", err)
	}
}

func freePort(ctx context.Context) (string, error) {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(l.Addr().String())
	return port, errors.Join(err, l.Close())
}

// log is a buffer that can be read while the process writes to it.
type log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
