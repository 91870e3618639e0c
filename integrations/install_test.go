package integrations

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHermesConfigSurvivesAnInstallAndARemoval(t *testing.T) {
	for name, c := range map[string]struct{ before, installed, after string }{
		"empty":         {"", "context:\n  engine: sakur4\nplugins:\n  enabled:\n    - sakur4\n", "plugins:\n  enabled: []\n"},
		"only comments": {"# mine\n", "# mine\n", "# mine\n"},
		"nulls":         {"context:\nplugins:\n  enabled:\n", "context:\n  engine: sakur4\nplugins:\n  enabled:\n    - sakur4\n", "plugins:\n  enabled: []\n"},
		"comments and spellings": {
			before:    "# top\nmodel: 'x' # why\nsound: off\nmode: 0755\ncontext:\n  engine: lcm # was\nplugins:\n  enabled: [a]\nprompt: |\n  one\n\n  two\n",
			installed: "  engine: sakur4 # was\nplugins:\n  enabled: [a, sakur4]\n",
		},
		"CRLF":   {before: "context:\r\n  engine: compressor\r\nplugins:\r\n  enabled:\r\n    - a\r\n", installed: "    - a\r\n    - sakur4\r\n"},
		"BOM":    {"\ufeffplugins:\n  enabled: [a]\n", "[a, sakur4]", "plugins:\n  enabled: [a]\n"},
		"folded": {before: "persona: >\n  be brief\n\n  be kind\nplugins:\n  enabled: [a]\n", installed: "persona: >\n  be brief\n\n  be kind\nplugins"},
		"other settings keep their bytes": {
			before: "a:   {x: , u: http://h:1}\n\nface: 😀\nplugins:\n    # mine\n    enabled: [a]\n    # after\n\n    other: {y: }\n" +
				"context:\n    # first\n    size:  1\nlist:\n- a\ntext: |+\n  # kept\n\n",
			installed: "context:\n    engine: sakur4\n    # first\n",
		},
		"flow":          {before: "{context: {engine: lcm}, plugins: {enabled: [a]}}\n", installed: "{engine: sakur4}"},
		"rare breaks":   {"a: \"b\u2028 c\"\rplugins:\r  enabled: [a]\r", "\r  enabled: [a, sakur4]", "\r  enabled: [a]"},
		"no last break": {"a: 1", "a: 1\ncontext:\n", "a: 1\nplugins:\n"},
		"disabled":      {"plugins:\n  disabled: [sakur4, b]\n", "disabled: [b]", "disabled: [b]"},
	} {
		t.Run(name, func(t *testing.T) {
			in := Install{Name: Hermes, Home: t.TempDir()}
			target := filepath.Join(t.TempDir(), "dotfile")
			check(t, os.WriteFile(target, []byte(c.before), 0o600))
			check(t, os.Symlink(target, filepath.Join(in.Home, "config.yaml")))
			after := func(do func() (Report, error)) string {
				_, err := do()
				check(t, err)
				text, err := os.ReadFile(target)
				check(t, err)
				return string(text)
			}
			if got := after(in.Place); !strings.Contains(got, c.installed) || after(in.Place) != got {
				t.Errorf("installed:\n%s", got)
			}
			if got := after(in.Remove); !strings.Contains(got, c.after) || c.after == "" && got != c.before || strings.Contains(got, "sakur4") {
				t.Errorf("removed:\n%s", got)
			}
			if info, _ := os.Stat(target); info.Mode().Perm() != 0o600 {
				t.Errorf("the mode is %s", info.Mode())
			}
		})
	}
}

func FuzzHermesConfig(f *testing.F) {
	for _, text := range []string{"a: 1\n...\n", "---\n", "~", "  a: 1\n  plugins:\n    enabled:\n    - a\n", "{\n}", "? context\n: {a: 1}\n",
		"context: !!map\n  a: b\n", "\xff\xfea\x00:\x00\n\x00b\x00:\x00\n\x00", "plugins:\nplugins:\n  disabled: [sakur4]\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, err := parseYAML(text)
		if err != nil || (&hermesConfig{root: root}).enable(new(string)) != nil {
			return
		}
		if text, err = patched(text, root); err == nil && !strings.Contains(text, pluginName) {
			t.Errorf("got %q", text)
		}
	})
}

func TestAConfigThatCannotBeEditedStopsTheInstall(t *testing.T) {
	for _, text := range []string{"a: [", "- a\n", "plugins: all\n", "a: &x {}\ncontext: *x\n", "plugins:\n  enabled: &x [a]\nb: *x\n", "a: 1\n---\nb: 2\n"} {
		home := t.TempDir()
		check(t, os.WriteFile(filepath.Join(home, "config.yaml"), []byte(text), 0o600))
		_, err := Install{Name: Hermes, Home: home}.Place()
		if left, _ := os.ReadDir(home); err == nil || !strings.Contains(err.Error(), "config.yaml") || len(left) != 1 {
			t.Errorf("%q: got %v, and %v", text, err, left)
		}
	}
}

func TestAnUpgradeReplacesWhatAnOlderVersionPlaced(t *testing.T) {
	in := Install{Name: Skill, Home: t.TempDir()}
	folder := filepath.Join(in.Home, "sakur4")
	old := sum([]byte("old"))
	for name, text := range map[string]string{
		"SKILL.md": "old", "gone.mjs": "old", "../beside": "old",
		manifestName: `{"sha256":{"SKILL.md":"` + old + `","gone.mjs":"` + old + `","../beside":"` + old + `"}}`,
	} {
		check(t, replaceFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	_, err := in.Place()
	check(t, err)
	for name, start := range map[string]string{"SKILL.md": "---\nname: sakur4\n", "../beside": "old"} {
		if text, _ := os.ReadFile(filepath.Join(folder, name)); !strings.HasPrefix(string(text), start) {
			t.Errorf("%s holds %.40q", name, text)
		}
	}
	if _, err := os.Stat(filepath.Join(folder, "gone.mjs")); err == nil {
		t.Error("a file of the older version is left")
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
