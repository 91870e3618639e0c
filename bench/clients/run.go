package main

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"sakur4/bench/internal/child"
	"sakur4/chat"
	"sakur4/fabric"
	"sakur4/internal/setup"
	"sakur4/receipt"
	"sakur4/session"
)

var versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)

// run has one agent chat through a new proxy, and judges the receipts.
func run(ctx context.Context, binary, root string, a agent, u upstream) (o outcome, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	dir, err := filepath.Abs(filepath.Join(root, a.name+"-"+u.name))
	h := home{dir: filepath.Join(dir, "home"), work: filepath.Join(dir, "work"), agent: a}
	if err := errors.Join(err, os.MkdirAll(h.dir, 0o700), os.MkdirAll(h.work, 0o700)); err != nil {
		return o, err
	}
	server, stop, err := u.start(ctx, a, u.window, h.work)
	if err != nil {
		return o, err
	}
	defer stop()
	tap := httptest.NewServer(recording(server, dir))
	defer tap.Close()
	proxy, err := child.Start(ctx, binary, tap.URL, dir)
	if err != nil {
		return o, err
	}
	defer proxy.Stop()
	if err := h.setUp(ctx, binary, proxy.URL); err != nil {
		return o, err
	}

	version, err := h.run(ctx, "--version")
	for i, args := range [][]string{append(a.first, "Read the chapters in order."), append(a.next, "Go on with the rest.")} {
		if err != nil {
			break
		}
		var output string
		if output, err = h.run(ctx, args...); err == nil && !strings.Contains(output, u.ending) {
			err = fmt.Errorf("message %d did not end as scripted:\n%s", i+1, tail(output))
		}
	}
	proxy.Stop()
	receipts, readErr := readReceipts(ctx, filepath.Join(dir, "store.db"))
	o, verdict := judge(receipts, u)
	o.version = versionNumber.FindString(version)
	return o, errors.Join(err, readErr, verdict)
}

// recording writes each chat request that reaches the server to a file in dir.
func recording(server http.Handler, dir string) http.Handler {
	var count atomic.Int32
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if dialect, counts := chat.ForRoute(r.URL.Path); dialect != nil && !counts {
			_ = os.WriteFile(filepath.Join(dir, fmt.Sprintf("request%03d.json", count.Add(1))), body, 0o600) // only for a look afterwards
		}
		server.ServeHTTP(w, r)
	})
}

func readReceipts(ctx context.Context, path string) ([]receipt.Receipt, error) {
	store, err := fabric.Open(context.WithoutCancel(ctx), path, fabric.Options{})
	if err != nil {
		return nil, err
	}
	defer store.Close()
	receipts, err := session.Receipts(context.WithoutCancel(ctx), store, fabric.TurnFilter{Limit: 1000})
	slices.Reverse(receipts)
	return receipts, err
}

// home is all that an agent sees of the machine's settings.
type home struct {
	dir, work string
	agent     agent
	shell     string
}

func (h *home) setUp(ctx context.Context, binary, proxy string) error {
	printed, err := exec.CommandContext(ctx, binary, "config", "--proxy", h.agent.name, "--url", proxy, "--json").Output()
	var s setup.Setup
	if err := errors.Join(err, json.Unmarshal(printed, &s)); err != nil {
		return fmt.Errorf("sakur4d config: %w", err)
	}
	h.shell = s.Shell
	files := map[string]string{}
	maps.Copy(files, h.agent.quietFiles)
	for _, f := range s.Files {
		files[f.Path] = f.Content
	}
	for path, content := range files {
		path = filepath.Join(h.dir, strings.TrimPrefix(path, "~/"))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// run gives the agent none of this process's variables but PATH, so it can find no real key or address.
func (h *home) run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", h.shell + `exec "$@"`, "sh", h.agent.program}, args...)...)
	cmd.Dir, cmd.WaitDelay = h.work, 5*time.Second
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + h.dir, "DO_NOT_TRACK=1"}, h.agent.quiet...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", h.agent.program, err, tail(string(output)))
	}
	return string(output), err
}

func tail(output string) string { return output[max(0, len(output)-1000):] }
