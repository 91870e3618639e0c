package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sakur4/backend/embedded"
)

const window = 65536

// The headers by which a client scripts the stand-in.
const (
	eventsHeader = "X-Events" // stream this many events
	gatherHeader = "X-Gather" // wait until all the concurrent streams are open
)

// standIn notes when a chat request has arrived whole, and answers it from a script.
type standIn struct {
	control  http.Handler
	arrived  atomic.Pointer[time.Time]
	gathered sync.WaitGroup
}

func newStandIn() *standIn {
	return &standIn{control: embedded.New(embedded.Config{Window: window, Slots: concurrentStreams})}
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasSuffix(r.URL.Path, "/chat/completions") {
		s.control.ServeHTTP(w, r)
		return
	}
	_, _ = io.Copy(io.Discard, r.Body)
	s.arrived.Store(new(time.Now()))
	events, _ := strconv.Atoi(r.Header.Get(eventsHeader))
	if events == 0 {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"Done."}}]}`)
		return
	}
	if r.Header.Get(gatherHeader) != "" {
		s.gathered.Done()
		s.gathered.Wait()
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for range events {
		_, _ = w.Write(event)
		_ = http.NewResponseController(w).Flush()
	}
	_, _ = w.Write(lastEvent)
}

// event has the size and fields of one of llama-server's.
var (
	event = []byte(`data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" word"}}],"created":1800000000,` +
		`"id":"chatcmpl-0123456789abcdefghijklmnopqrstuv","model":"model.gguf","system_fingerprint":"b1","object":"chat.completion.chunk"}` + "\n\n")
	lastEvent = []byte("data: [DONE]\n\n")
)

func wholeStream(events int) []byte { return append(bytes.Repeat(event, events), lastEvent...) }
