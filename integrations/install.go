// Package integrations holds the Agent Skill and the plugins for Oh My Pi and Hermes, and places and removes them.
//
// Each gets a folder of its own, with a manifest of what was placed. So a later install or removal can tell
// its own files from those that the user wrote or edited, and leaves those alone.
package integrations

import (
	"crypto/sha256"
	"embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed skill omp/*.ts hermes/sakur4/*.py hermes/sakur4/plugin.yaml
var sources embed.FS

// Names lists the integrations.
var Names = []string{Skill, OMP, Hermes}

// The integrations.
const (
	Skill  = "skill"
	OMP    = "omp"
	Hermes = "hermes"
)

// Install says what to place or remove, and where.
type Install struct {
	Name string
	// Home is the folder of skills, Oh My Pi's agent folder, or Hermes's home.
	Home string
	// Binary is the sakur4d that the scripts run, unless SAKUR4_BIN names another.
	Binary string
	// Force also replaces or removes files that the user wrote or edited.
	Force bool
}

// Report says what was done.
type Report struct {
	Folder string   `json:"folder"`
	Files  []string `json:"files"`
	// Config is the host's own file, if it was changed.
	Config string `json:"config,omitzero"`
}

const manifestName = ".sakur4-manifest"

type manifest struct {
	Sums map[string]string `json:"sha256"`
	// Engine is the context engine that Hermes had before.
	Engine string `json:"previous_engine,omitzero"`
}

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// layout returns the integration's folder, and its files by their paths in it.
func (in Install) layout() (folder string, files map[string][]byte, err error) {
	files = map[string][]byte{}
	take := func(from, to string) {
		names, _ := fs.Glob(sources, from)
		for _, name := range names {
			files[path.Join(to, path.Base(name))], _ = sources.ReadFile(name)
		}
	}
	switch in.Name {
	case Skill:
		take("skill/SKILL.md", ".")
		take("skill/scripts/*", "scripts")
		files["scripts/sakur4d.path"] = []byte(in.Binary)
	case OMP:
		take("omp/*", ".")
		take("skill/scripts/daemon.mjs", ".")
		folder, files["sakur4d.path"] = "extensions", []byte(in.Binary)
	case Hermes:
		take("hermes/sakur4/*", ".")
		folder = "plugins"
	default:
		err = fmt.Errorf("unknown integration %q: use %s", in.Name, strings.Join(Names, ", "))
	}
	return filepath.Join(in.Home, folder, "sakur4"), files, err
}

// inspect reads a folder's manifest, and checks that no file at stake is the user's.
func (in Install) inspect(folder string, files map[string][]byte) (m manifest, err error) {
	data, err := os.ReadFile(filepath.Join(folder, manifestName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return m, err
	}
	if json.Unmarshal(data, &m) != nil {
		m = manifest{} // then every file that differs counts as the user's
	}
	maps.DeleteFunc(m.Sums, func(name, _ string) bool { return !filepath.IsLocal(name) })
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(files)), slices.Sorted(maps.Keys(m.Sums))) {
		file := filepath.Join(folder, name)
		if data, err := os.ReadFile(file); err == nil && !in.Force && sum(data) != m.Sums[name] && sum(data) != sum(files[name]) {
			return m, fmt.Errorf("%s was edited, or is another program's, so nothing was changed: --force overrides this", file)
		}
	}
	return m, nil
}

// Place installs or upgrades the integration, and switches it on.
func (in Install) Place() (Report, error) {
	folder, files, err := in.layout()
	if err != nil {
		return Report{}, err
	}
	old, err := in.inspect(folder, files)
	if err != nil {
		return Report{}, err
	}
	next := manifest{Sums: map[string]string{}, Engine: old.Engine}
	config, err := in.config(func(c *hermesConfig) error { return c.enable(&next.Engine) })
	if err != nil {
		return Report{}, err
	}
	report := Report{Folder: folder, Files: slices.Sorted(maps.Keys(files))}
	for name, data := range files {
		next.Sums[name] = sum(data)
		delete(old.Sums, name)
	}
	files[manifestName], _ = json.Marshal(next, json.Deterministic(true), jsontext.WithIndent("  "))
	for _, name := range append(slices.Clip(report.Files), manifestName) {
		if err := replaceFile(filepath.Join(folder, name), files[name], 0o644); err != nil {
			return Report{}, err
		}
	}
	if err := removeFiles(folder, slices.Collect(maps.Keys(old.Sums))); err != nil {
		return Report{}, err
	}
	report.Config, err = config.save()
	return report, err
}

// Remove switches the integration off, and deletes the files that Place wrote.
func (in Install) Remove() (Report, error) {
	folder, _, err := in.layout()
	if err != nil {
		return Report{}, err
	}
	old, err := in.inspect(folder, nil)
	report := Report{Folder: folder, Files: slices.Sorted(maps.Keys(old.Sums))}
	if err != nil || old.Sums == nil {
		return report, err
	}
	config, err := in.config(func(c *hermesConfig) error { c.disable(old.Engine); return nil })
	if err == nil {
		report.Config, err = config.save()
	}
	if err == nil {
		err = os.RemoveAll(filepath.Join(folder, "__pycache__"))
	}
	if err == nil {
		err = removeFiles(folder, append(slices.Clip(report.Files), manifestName))
	}
	return report, err
}

// removeFiles also removes the folders that it leaves empty.
func removeFiles(folder string, names []string) error {
	for _, name := range names {
		file := filepath.Join(folder, name)
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if left, err := os.ReadDir(filepath.Dir(file)); err == nil && len(left) == 0 {
			_ = os.Remove(filepath.Dir(file))
		}
	}
	return nil
}

// replaceFile writes all of a file or none of it.
func replaceFile(name string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(name), ".sakur4-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Chmod(mode), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), name)
}
