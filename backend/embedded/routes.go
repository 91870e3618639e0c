package embedded

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded/chatml"
)

const buildInfo = "simulated"

type object = map[string]any

// call is one request and the stream that may answer it.
type call struct {
	*http.Request
	body   gjson.Result
	events eventStream
}

// A handler returns the reply's body, or nil once it has streamed the reply.
type handler func(*call) (any, error)

func (s *Server) newRoutes() http.Handler {
	health := func(*call) (any, error) { return object{"status": "ok"}, nil }
	mux := http.NewServeMux()
	for pattern, h := range map[string]handler{
		"GET /health":                    health,
		"GET /v1/health":                 health,
		"GET /models":                    s.models,
		"GET /v1/models":                 s.models,
		"GET /props":                     s.guard(s.props),
		"GET /slots":                     s.guard(s.listSlots),
		"POST /slots/{id}":               s.guard(s.slotAction),
		"POST /apply-template":           s.guard(s.applyTemplate),
		"POST /tokenize":                 s.guard(tokenizeContent),
		"POST /completion":               s.guard(s.completion),
		"POST /chat/completions":         s.guard(s.chat),
		"POST /v1/chat/completions":      s.guard(s.chat),
		"POST /v1/messages":              s.guard(s.messages),
		"POST /v1/messages/count_tokens": s.guard(s.countMessages),
		"POST /responses":                s.guard(s.responses),
		"POST /v1/responses":             s.guard(s.responses),
		"/":                              s.guard(func(*call) (any, error) { return nil, errNotFound }),
	} {
		mux.Handle(pattern, h)
	}
	return mux
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{Request: r, events: eventStream{w: w}}
	reply, err := h(c)
	status := http.StatusOK
	if err != nil {
		failure := asAPIError(err)
		status, reply = failure.Code, object{"error": failure}
	}
	switch {
	case reply == nil:
	case c.events.started:
		c.events.send(reply)
	default:
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.WriteHeader(status)
		_, _ = w.Write(encode(reply)) // fails only when the client has left
	}
}

// isJSON stops at 10,000 levels of nesting, which gjson.Valid would follow until the stack overflows.
func isJSON(text []byte) bool {
	return jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func (c *call) readBody(rules Rules) error {
	if c.Body == nil {
		return nil
	}
	var raw bytes.Buffer
	if _, err := raw.ReadFrom(c.Body); err != nil {
		return err
	}
	if raw.Len() > 0 && !isJSON(raw.Bytes()) {
		const message = "parse error: the body is not JSON"
		if rules == B9222 {
			return errors.New(message)
		}
		return invalid(message)
	}
	c.body = gjson.ParseBytes(raw.Bytes())
	return nil
}

func encode(v any) []byte {
	raw, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // replies hold only plain values
	}
	return raw
}

// eventStream writes server-sent events. Until it starts, an error can still set the status.
type eventStream struct {
	w       http.ResponseWriter
	started bool
}

func (e *eventStream) send(v any) { e.write("data: " + string(encode(v)) + "\n\n") }

// sendTyped sends an event that is named after its type.
func (e *eventStream) sendTyped(kind string, fields object) {
	fields["type"] = kind
	e.write("event: " + kind + "\ndata: " + string(encode(fields)) + "\n\n")
}

func (e *eventStream) write(text string) {
	if !e.started {
		e.started = true
		e.w.Header().Set("Content-Type", "text/event-stream")
	}
	// Both fail only when the client has left, which the request's context tells.
	_, _ = e.w.Write([]byte(text))
	_ = http.NewResponseController(e.w).Flush()
}

// guard reads the body and checks the key. The body comes first because a client
// on a pipe cannot read a refusal until it has finished writing.
func (s *Server) guard(next handler) handler {
	return func(c *call) (any, error) {
		err := c.readBody(s.config.Rules)
		key := strings.TrimPrefix(cmp.Or(c.Header.Get("Authorization"), c.Header.Get("X-Api-Key")), "Bearer ")
		if s.config.APIKey != "" && key != s.config.APIKey {
			return nil, errKey
		}
		if err != nil {
			return nil, err
		}
		return next(c)
	}
}

func (s *Server) props(*call) (any, error) {
	return object{
		"simulated":                   true,
		"default_generation_settings": object{"n_ctx": s.config.Window, "params": object{"n_predict": -1}},
		"total_slots":                 cmp.Or(s.config.Slots, sharedSlots),
		"model_alias":                 s.config.Model,
		"model_path":                  s.config.Model,
		"modalities":                  object{"vision": false, "audio": false},
		"endpoint_slots":              true,
		"chat_template":               chatml.Jinja(s.config.Reasoning),
		"bos_token":                   chatml.Start,
		"eos_token":                   chatml.End,
		"build_info":                  buildInfo,
		"media_marker":                s.marker.Load(),
		"is_sleeping":                 false,
	}, nil
}

func (s *Server) models(*call) (any, error) {
	return object{"object": "list", "data": []object{{
		"id": s.config.Model, "object": "model", "owned_by": "llamacpp",
		"meta": object{"n_ctx": s.config.Window, "n_ctx_train": s.config.Window, "n_vocab": vocabularySize},
	}}}, nil
}

func (s *Server) listSlots(*call) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var list []object
	for _, sl := range s.slots {
		list = append(list, object{"id": sl.id, "n_ctx": s.config.Window, "is_processing": sl.busy()})
	}
	return list, nil
}

func (s *Server) applyTemplate(c *call) (any, error) {
	chat, err := s.parseChat(c.body)
	return object{"prompt": chat.prompt}, err
}

func tokenizeContent(c *call) (any, error) {
	content := c.body.Get("content").Str
	if !c.body.Get("with_pieces").Bool() {
		return object{"tokens": tokenize(content)}, nil
	}
	var tokens []object
	for piece := range pieces(content) {
		tokens = append(tokens, object{"id": tokenID(piece), "piece": piece})
	}
	return object{"tokens": tokens}, nil
}
