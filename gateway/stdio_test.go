package gateway_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sakur4/backend"
	"sakur4/fabric"
	"sakur4/gateway"
	"sakur4/internal/daemon"
)

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`
	meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
)

func callLine(id int, tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`+"\n", id, tool, arguments)
}

// standalone returns a gateway on a new store, whose backend is what connect gives.
func standalone(t *testing.T, connect func(context.Context) (*gateway.Engine, error)) *gateway.Server {
	t.Helper()
	store, err := fabric.Open(t.Context(), ":memory:", fabric.Options{})
	check(t, err)
	t.Cleanup(func() { store.Close() })
	server, stop := daemon.StartGateway(gateway.Config{Store: store, Project: "test", Connect: connect}, 0)
	t.Cleanup(stop)
	return server
}

// down is a backend whose every connection fails.
func down(t *testing.T) func(context.Context) (*gateway.Engine, error) {
	address, _ := backend.ParseURL("down.invalid")
	b, err := backend.New(backend.Config{URL: address, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, io.ErrClosedPipe }})
	check(t, err)
	t.Cleanup(b.Close)
	return func(context.Context) (*gateway.Engine, error) {
		return &gateway.Engine{Name: address.String(), Backend: b}, nil
	}
}

// pipe sends all of input at once, as a script does, and returns the answers.
func pipe(t *testing.T, server *gateway.Server, input string) (answers []gjson.Result) {
	t.Helper()
	var out strings.Builder
	check(t, server.ServeStdio(t.Context(), gateway.Caller{}, strings.NewReader(input), &out))
	for line := range strings.Lines(out.String()) {
		if !gjson.Valid(line) || gjson.Get(line, "jsonrpc").Str != "2.0" {
			t.Fatalf("not protocol: %q", line)
		}
		answers = append(answers, gjson.Parse(line))
	}
	return answers
}

func TestStdioAnswersInOrderAndFinishes(t *testing.T) {
	const pairs = 100
	input := initialize
	for i := 1; i <= pairs; i++ {
		input += callLine(2*i-1, "memory.pin", `{"content":"a rule"}`) + callLine(2*i, "memory.unpin", fmt.Sprintf(`{"anchor_id":"anc_%d"}`, i))
	}
	answers := pipe(t, standalone(t, down(t)), strings.TrimSpace(input))
	if len(answers) != 2*pairs+1 {
		t.Fatalf("%d answers", len(answers))
	}
	for i, answer := range answers {
		if answer.Get("id").Int() != int64(i) || !answer.Get("result").Exists() || answer.Get("result.isError").Bool() {
			t.Fatalf("answer %d: %s", i, answer)
		}
	}
}

func TestStdioGoesOnAfterBadLines(t *testing.T) {
	input := "\ufeff" + strings.ReplaceAll(initialize, "\n", "\r\n") + "\n  \n" +
		"hello\n" +
		`{"id":1}` + "\n" +
		"[" + strings.TrimSpace(callLine(1, "sakur4.status", "{}")) + "]\n" +
		strings.Repeat("[", 100_000) + "\n" +
		callLine(1, "memory.pin", `{"content":"`+strings.Repeat("x", 17<<20)+`"}`) +
		callLine(2, "memory.forget", "{}") +
		`{"jsonrpc":"2.0","id":3,"method":"nothing"}` + "\n" +
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":99}}` + "\n" +
		`{"jsonrpc":"2.0","id":"last","method":"ping"}` + "\n"
	answers := pipe(t, standalone(t, down(t)), input)
	var got []string
	for _, answer := range answers {
		got = append(got, answer.Get("id").Raw+":"+answer.Get("error.code").Raw)
	}
	if want := `0: null:-32700 null:-32600 null:-32600 null:-32700 null:-32600 2:-32602 3:-32601 "last":`; strings.Join(got, " ") != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	contains(t, answers[5].Raw, "at most 16 MiB")
	contains(t, answers[6].Raw, "use one of", "memory.pin, ")
}

func TestStdioNeedsNoHandshakeInTheNewRevision(t *testing.T) {
	answers := pipe(t, standalone(t, down(t)),
		`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{`+meta+`,"notifications":{"toolsListChanged":true}}}`+"\n"+
			`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{`+meta+`,"name":"sakur4.status"}}`+"\n")
	for _, answer := range answers {
		if answer.Get("id").Int() == 2 {
			contains(t, answer.Get("result.structuredContent.backend_note").Str, "cannot be used")
			return
		}
	}
	t.Fatal(answers)
}

func TestStdioCancelsTheRunningCall(t *testing.T) {
	entered := make(chan struct{})
	server := standalone(t, func(ctx context.Context) (*gateway.Engine, error) {
		close(entered)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	in, send := io.Pipe()
	receive, out := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	done := make(chan error)
	go func() { done <- server.ServeStdio(ctx, gateway.Caller{}, in, out) }()
	go func() {
		fmt.Fprint(send, initialize+callLine(1, "sakur4.status", "{}"))
		<-entered
		fmt.Fprintln(send, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		fmt.Fprintln(send, `{"jsonrpc":"2.0","id":2,"method":"ping"}`)
	}()
	for answers := bufio.NewScanner(receive); answers.Scan() && gjson.Get(answers.Text(), "id").Int() != 2; {
	}
	stop() // as a signal does, with stdin still open
	check(t, <-done)
	send.Close()
}

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	server := standalone(t, func(context.Context) (*gateway.Engine, error) { panic("a bug") })
	answers := pipe(t, server, initialize+callLine(1, "sakur4.status", "{}")+
		`{"jsonrpc":"2.0","id":2,"method":"resources/read","params":{"uri":"sakur4://status/test"}}`+"\n")
	contains(t, answers[1].Raw, `"isError":true`, "internal error")
	contains(t, answers[2].Raw, "-32603", "internal error")
}
