package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestTheSkillsOwnExamples runs each command that SKILL.md shows, as it is written there.
func TestTheSkillsOwnExamples(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil && os.Getenv("CI") == "" {
		t.Skip("node is not installed")
	}
	s := newStage(t)
	s.write(filepath.Join(s.project, "server.go"), "package main\n\nfunc Serve() {}\n\nfunc main() { Serve() }\n")
	s.run("sakur4d", "install", "skill")
	skill, err := os.ReadFile(filepath.Join(s.home, ".agents/skills/sakur4/SKILL.md"))
	s.must(err)
	const script = `node ~/.agents/skills/sakur4/scripts/sakur4.mjs `
	printed := map[string]string{}
	for _, example := range regexp.MustCompile(`(?m)^sakur4 (([a-z-]+).*)$`).FindAllStringSubmatch(string(skill), -1) {
		fold := regexp.MustCompile(`fold_[0-9a-f]+`).FindString(printed["fold"])
		printed[example[2]] += s.run("sh", "-c", script+strings.ReplaceAll(example[1], "FOLD_ID", fold))
	}
	for command, want := range map[string]string{
		"pin": "anc_1", "anchors": "Never edit files", "unpin": "unpinned: true", "commit": "session_id: skill-", "recall": "port 6543",
		"index": "indexed", "map": "Serve", "symbol": "func Serve()", "impact": "main", "fold": "fold_id", "unfold": "episodes_folded",
		"recall-fold": "status: closed", "doctor": "embedded", "usage": "full-reuse", "receipt": "8800 of 9000", "staleness": "stale", "dream": "promoted",
	} {
		if !strings.Contains(printed[command], want) {
			t.Errorf("%s printed no %q:\n%s", command, want, printed[command])
		}
	}
	for _, c := range [][2]string{
		{`commit --content '- a list' --db '~/other.db' --session s --json && ls ~/other.db`, `"session_id": "s"`},
		{`recall a list --db ~/other.db`, "- a list"},
		{`commit --content - <server.go`, "episode_id"},
		{`doctor --bin /nowhere/sakur4d || echo failed`, "set SAKUR4_BIN to sakur4d's path\nfailed"},
		{`pin --kind wish --content x || echo failed`, "task_contract"},
		{`map --query x || echo failed`, "not --query\nfailed"},
	} {
		if got := s.run("sh", "-c", script+c[0]); !strings.Contains(got, c[1]) {
			t.Errorf("%s printed no %q:\n%s", c[0], c[1], got)
		}
	}
}
