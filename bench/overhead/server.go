package main

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sakur4/backend/embedded"
	"sakur4/internal/workload"
)

const (
	window = 65536
	// bytesPerToken gives the usage that a reply reports, since counting it would take the proxy's core.
	bytesPerToken = 4
)

// The headers by which a client scripts the stand-in.
const (
	eventsHeader = "X-Events" // stream this many events
	gatherHeader = "X-Gather" // wait until all the concurrent streams are open
)

// standIn notes when a chat request has arrived whole, and answers it from a script.
type standIn struct {
	script
	route    string
	control  http.Handler
	arrived  atomic.Pointer[time.Time]
	gathered sync.WaitGroup
}

func newStandIn(d workload.Dialect) *standIn {
	return &standIn{script: scripts[d.Name], route: d.Route, control: embedded.New(embedded.Config{Window: window, Slots: concurrentStreams})}
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != s.route {
		s.control.ServeHTTP(w, r)
		return
	}
	size, _ := io.Copy(io.Discard, r.Body)
	s.arrived.Store(new(time.Now()))
	events, _ := strconv.Atoi(r.Header.Get(eventsHeader))
	if events == 0 {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, s.whole, size/bytesPerToken)
		return
	}
	if r.Header.Get(gatherHeader) != "" {
		s.gathered.Done()
		s.gathered.Wait()
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for range events {
		_, _ = io.WriteString(w, s.event)
		_ = http.NewResponseController(w).Flush()
	}
	_, _ = io.WriteString(w, s.last)
}

// script is a whole reply, and a stream's events, with the size and fields of llama-server's.
type script struct{ whole, event, last string }

var scripts = map[string]script{
	"chat": {
		`{"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"Done."}}],"usage":{"prompt_tokens":%d,"completion_tokens":2}}`,
		`data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" word"}}],"created":1800000000,` +
			`"id":"chatcmpl-0123456789abcdefghijklmnopqrstuv","model":"model.gguf","system_fingerprint":"b1","object":"chat.completion.chunk"}` + "\n\n",
		"data: [DONE]\n\n",
	},
	"messages": {
		`{"type":"message","role":"assistant","content":[{"type":"text","text":"Done."}],"stop_reason":"end_turn",` +
			`"usage":{"cache_read_input_tokens":0,"input_tokens":%d,"output_tokens":2}}`,
		typed("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":" word"}`),
		typed("message_stop", ""),
	},
	"responses": {
		`{"status":"completed","output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]}],` +
			`"usage":{"input_tokens":%d,"output_tokens":2}}`,
		typed("response.output_text.delta", `,"item_id":"msg_0123456789abcdefghijklmnopqrstuv","delta":" word"`),
		typed("response.completed", `,"response":{"status":"completed"}`),
	},
}

func typed(kind, members string) string {
	return "event: " + kind + "\ndata: {\"type\":\"" + kind + `"` + members + "}\n\n"
}

func (s script) wholeStream(events int) []byte {
	return []byte(strings.Repeat(s.event, events) + s.last)
}
