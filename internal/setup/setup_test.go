package setup

import (
	"encoding/json/jsontext"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const awkward = `/a "b" 'c' $d \e ü #f; g`

func TestEveryClientGetsTheAddressAsText(t *testing.T) {
	for _, r := range clients {
		s, _ := Client(r.names[0], Proxy{URL: awkward, Model: awkward})
		found := false
		for _, f := range s.Files {
			if strings.HasSuffix(f.Path, ".json") && !jsontext.Value(f.Content).IsValid() {
				t.Errorf("%s is not JSON:\n%s", f.Path, f.Content)
			}
			found = found || strings.Contains(f.Content, quote(awkward+"/v1"))
		}
		if s.Shell != "" {
			found = strings.Contains(shell(t, s.Shell+"env"), "_URL="+awkward)
		}
		if !found {
			t.Errorf("%s lacks the address:\n%s", r.names[0], s)
		}
	}
}

func TestHostsGetTheCommandWordForWord(t *testing.T) {
	server := Server{Command: []string{awkward, "--db", awkward, "serve"}}
	want := server.stdio()

	s, _ := Host("claude", server)
	var words []string
	for _, word := range gjson.Get(s.String(), "mcpServers.sakur4.[command,args]|@flatten").Array() {
		words = append(words, word.Str)
	}
	if !slices.Equal(words, want) {
		t.Errorf("got %q", words)
	}
	for _, name := range []string{"claude-code", "codex", "generic"} {
		s, _ := Host(name, server)
		if got := shell(t, `printf '%s\n' `+s.Shell); !strings.HasSuffix(got, strings.Join(want, "\n")+"\n") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func shell(t *testing.T, script string) string {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Env = []string{}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, script)
	}
	return string(out)
}
