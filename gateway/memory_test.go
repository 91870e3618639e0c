package gateway_test

import (
	"testing"

	"sakur4/fabric"
	"sakur4/internal/proxytest"
)

func TestUnpin(t *testing.T) {
	p, a := start(t, proxytest.Options{})
	_, err := p.Store.Pin(t.Context(), fabric.Anchor{Text: "x"})
	check(t, err)
	a.call("memory.unpin", `{"anchor_id":1}`)
	t.Log(a.fails("memory.unpin", `{"anchor_id":"anc_1"}`), a.fails("memory.unpin", `{}`), a.fails("memory.unpin", `{"a":1}`))
}
