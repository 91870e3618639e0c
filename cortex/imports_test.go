package cortex

import (
	"os/exec"
	"testing"
)

// The grammars take minutes to compile, and the request path has no use for them.
func TestTheRequestPathLinksNoGrammar(t *testing.T) {
	imported, err := exec.Command("go", "list", "-deps", "-f", "{{.ImportPath}}", "sakur4/fabric", "sakur4/session", "sakur4/proxy", "sakur4/recall").Output()
	check(t, err)
	lacks(t, string(imported), "tree-sitter")
}
