package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"sakur4/metrics/internal/need"
)

type server struct {
	*testing.T
	url string
}

// startPrometheus runs Prometheus on the deployed configuration, with other targets and faster scrapes.
func startPrometheus(t *testing.T, targets ...string) server {
	t.Helper()
	program, dir := need.Program(t, "prometheus"), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(deploy+"/prometheus")); err != nil {
		t.Fatal(err)
	}
	config := strings.NewReplacer("15s", "500ms", "127.0.0.1:8090", strings.Join(targets, `", "`)).Replace(string(read(t, dir, "prometheus.yml")))
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}

	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	free.Close()

	cmd := exec.CommandContext(t.Context(), program, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn", "--web.listen-address="+address)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	return server{t, "http://" + address}
}

// query returns the values of an expression's series.
func (s server) query(expr string) (values []float64, err error) {
	response, err := http.PostForm(s.url+"/api/v1/query", url.Values{"query": {expr}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", response.Status, body)
	}
	for _, value := range gjson.GetBytes(body, "data.result.#.value.1").Array() {
		values = append(values, value.Float())
	}
	return values, nil
}

// await waits until an expression has the one value want.
func (s server) await(expr string, want int) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		got, err := s.query(expr)
		if len(got) == 1 && got[0] == float64(want) {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("%s = %v, %v; want %d", expr, got, err, want)
		}
	}
}
