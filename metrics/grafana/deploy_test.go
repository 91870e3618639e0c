package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sakur4/metrics/internal/need"
)

const deploy = "../../deploy"

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestDeployedDashboardsAreCurrent(t *testing.T) {
	fresh, deployed := t.TempDir(), filepath.Join(deploy, "grafana/dashboards")
	if err := write(fresh); err != nil {
		t.Fatal(err)
	}
	files, err := os.ReadDir(deployed)
	if err != nil || len(files) != len(boards) {
		t.Fatalf("%s has %d files for %d dashboards: %v", deployed, len(files), len(boards), err)
	}
	for _, f := range files {
		if !bytes.Equal(read(t, fresh, f.Name()), read(t, deployed, f.Name())) {
			t.Errorf("%s is stale: run go generate ./metrics/grafana", f.Name())
		}
	}
}

func TestPromtoolAcceptsTheConfigAndAlerts(t *testing.T) {
	promtool := need.Program(t, "promtool")
	for _, args := range [][]string{
		{"check", "config", deploy + "/prometheus/prometheus.yml"},
		{"check", "rules", "--lint-fatal", deploy + "/prometheus/alerts.yml"},
		{"test", "rules", "testdata/alerts_test.yml"},
	} {
		// The test cache notices only the files that this process opens.
		read(t, args[len(args)-1])
		if out, err := exec.Command(promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
}
