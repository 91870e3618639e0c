package gateway_test

import (
	"os"
	"path/filepath"
	"testing"

	"sakur4/cortex"
	"sakur4/internal/daemon"
	"sakur4/internal/proxytest"
)

func TestCodeTools(t *testing.T) {
	project, root := "shop", t.TempDir()
	p, a := start(t, proxytest.Options{Config: daemon.Config{Project: project}})
	contains(t, a.fails("code.query_symbol", `{"qualified_name":"total"}`), "sakur4d index")
	contains(t, connect(t, p).read("sakur4://repo-map/"+project), "sakur4d index") // a client caches what it reads

	check(t, os.WriteFile(filepath.Join(root, "cart.py"), []byte("def total(items):\n    return 0\n\ndef pay():\n    total([])\n"), 0o600))
	_, err := cortex.Open(p.Store, project).Index(t.Context(), root, cortex.Options{})
	check(t, err)

	contains(t, a.call("code.query_symbol", `{"qualified_name":"total"}`).Raw,
		`"found":true`, `"qualified_name":"cart::total"`, `"kind":"function"`, `"file":"cart.py"`, `"line":1`, `"ast_hash"`, "return 0")
	contains(t, a.call("code.query_symbol", `{"qualified_name":"totel"}`).Raw, `"found":false`, `"candidates":["cart::total"]`)

	contains(t, a.call("code.impact_of_change", `{"qualified_name":"total"}`).Get("callers.0").Raw,
		`"qualified_name":"cart::pay"`, `"line":5`, `"depth":1`, `"via":"calls"`, `"stale":false`)
	contains(t, a.call("code.impact_of_change", `{"qualified_name":"pay"}`).Raw, `"callers":[]`)
	contains(t, a.fails("code.impact_of_change", `{"qualified_name":"totel"}`), "cart::total")

	m := a.call("code.get_repo_map", `{"token_budget":100,"focus_paths":["cart.py"]}`)
	contains(t, m.Get("map").Str, "cart.py (rank 1.00)\n  def total(items)\n")
	if used := m.Get("tokens_used").Int(); used == 0 || used > m.Get("token_budget").Int() {
		t.Error(m)
	}
	contains(t, a.read("sakur4://repo-map/"+project), "Indexed at ", "def pay()")
	lacks(t, a.read("sakur4://repo-map/other"), "cart.py")
}
