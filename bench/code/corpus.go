package main

import (
	"context"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"sakur4/cortex/syntax"
)

// gather copies source files under root, with the manifests that name their modules. It returns the sources.
func gather(ctx context.Context, root string, sources []string, count int) (files []string, err error) {
	if len(sources) == 0 {
		modules, err := exec.CommandContext(ctx, "go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Dir}}{{end}}{{end}}", "sakur4/cmd/sakur4d").Output()
		if err != nil {
			return nil, fmt.Errorf("list this module's dependencies: %w", err)
		}
		sources = strings.FieldsFunc(filepath.Join(build.Default.GOROOT, "src")+"\n"+string(modules), func(r rune) bool { return r == '\n' })
	}
	old, taken := time.Now().Add(-time.Hour), map[string]bool{}
	for _, source := range sources {
		if taken[source] {
			continue
		}
		taken[source] = true
		to := filepath.Join(root, fmt.Sprint(filepath.Base(source), "-", len(taken)))
		err := fs.WalkDir(os.DirFS(source), ".", func(path string, d fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case len(files) == count:
				return fs.SkipAll
			case d.IsDir() && path != "." && (d.Name()[0] == '.' || d.Name() == "node_modules"):
				return fs.SkipDir
			}
			language, manifest := syntax.For(path), d.Name() == "go.mod" || d.Name() == "Cargo.toml" || d.Name() == "package.json"
			if !d.Type().IsRegular() || d.Name()[0] == '.' || language == nil || language.Modules == "" && !manifest {
				return nil
			}
			data, err := os.ReadFile(filepath.Join(source, path))
			if err != nil || len(data) > 4<<20 { // the index would skip it, and ctags would not
				return err
			}
			if path = filepath.Join(to, path); !manifest {
				files = append(files, path)
			}
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				return err
			}
			if err := os.WriteFile(path, data, 0o600); err != nil {
				return err
			}
			return os.Chtimes(path, old, old)
		})
		if err != nil {
			return nil, err
		}
	}
	if len(files) < count {
		return nil, fmt.Errorf("the folders hold %d source files, and -files asks for %d", len(files), count)
	}
	return files, nil
}

// addFunction changes what a file defines, which is more work for an index than a change to a body.
func addFunction(path string, n int) error {
	function := map[syntax.Modules]string{
		syntax.GoPackages: "func added%d() {}", syntax.PythonModules: "def added%d(): pass", syntax.NodeModules: "function added%d() {}",
		syntax.RustCrates: "fn added%d() {}", syntax.JavaPackages: "class Added%d {}", syntax.CLinkage: "void added%d(void) {}",
	}[syntax.For(path).Modules]
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, fmt.Appendf(data, "\n"+function+"\n", n), 0o600)
}
