package proxy_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"sakur4/internal/llamatest"
)

// A real tokenizer stands behind only OpenAI's routes, which refuse any member that OpenAI lacks.
func TestEstimatesKeepAChatInsideAPlainServersWindow(t *testing.T) {
	t.Parallel()
	server := forgiving(llamatest.Start(t, llamatest.Dense, "-c", fmt.Sprint(window)).URL)
	var refusals atomic.Int32
	mux := http.NewServeMux()
	mux.Handle("/v1/models", answer(200, fmt.Sprintf(`{"data":[{"id":"other","max_model_len":99999},{"id":"m","max_model_len":%d}]}`, window)))
	mux.HandleFunc(chatRoute, func(w http.ResponseWriter, r *http.Request) {
		equal(t, "members", gjson.GetBytes(peek(r), "@keys").Raw, `["model","messages","max_tokens"]`)
		reply := httptest.NewRecorder()
		if server.ServeHTTP(reply, r); reply.Code != http.StatusOK {
			refusals.Add(1)
		}
		body := must(sjson.Delete(reply.Body.String(), "timings"))
		answer(reply.Code, must(sjson.Delete(body, "usage.prompt_tokens_details")))(w, r)
	})
	d := open(t, start(t, before(mux)), "Hello.").stateFact()
	d.Model, d.MaxTokens = "m", 2
	cuts, fullest := 0, 0
	for range 24 {
		turn := d.pad(1).send()
		r := turn.Receipt
		equal(t, "labelled as an estimate", r.Estimated && r.Reused == nil && r.Window == window && r.Faults == nil, true)
		if fullest = max(fullest, *r.Prompt); r.Cut != nil {
			cuts++
		}
		for _, s := range turn.Side {
			equal(t, s.Path+" is only a look", len(s.Body) == 0 && !strings.HasPrefix(s.Path, "/slots"), true)
		}
	}
	if refusals.Load() > 0 || cuts < 3 || fullest < window*3/4 {
		t.Errorf("%d refusals and %d cuts, and the fullest prompt had %d tokens", refusals.Load(), cuts, fullest)
	}
}
