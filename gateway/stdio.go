package gateway

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServeStdio answers one client until its input ends and all of it is answered, or until ctx ends.
func (s *Server) ServeStdio(ctx context.Context, caller Caller, in io.Reader, out io.Writer) error {
	if err := s.mcp.Run(context.WithValue(ctx, callerKey{}, caller), &lines{in: in, out: out}); ctx.Err() == nil {
		return err
	}
	return nil
}

// lines is MCP's stdio transport. The SDK's own runs calls side by side, drops those that still run when the input
// ends, and gives up at a malformed line. Here a script may pipe in a commit and then a recall, and close the pipe.
type lines struct {
	in       io.Reader
	incoming chan line
	// turn is held from reading a call until its answer is written.
	turn   chan struct{}
	closed chan struct{}
	close  sync.Once

	mu      sync.Mutex
	out     io.Writer
	running jsonrpc.ID
}

type line struct {
	data    []byte
	tooLong bool
	err     error
}

func (l *lines) Connect(context.Context) (mcp.Connection, error) {
	l.incoming, l.turn, l.closed = make(chan line), make(chan struct{}, 1), make(chan struct{})
	go l.scan() // a read of stdin cannot be interrupted, so nothing waits for this
	return l, nil
}

func (l *lines) scan() {
	reader := bufio.NewReaderSize(l.in, 32<<10)
	for {
		var next line
		for more := true; more && next.err == nil; {
			var part []byte
			part, more, next.err = reader.ReadLine()
			if next.tooLong = next.tooLong || len(next.data)+len(part) > largestRequest; !next.tooLong {
				next.data = append(next.data, part...)
			}
		}
		if len(next.data) > 0 {
			next.err = nil // the next read gives it again
		}
		select {
		case l.incoming <- next:
		case <-l.closed:
			return
		}
		if next.err != nil {
			return
		}
	}
}

func (l *lines) Read(context.Context) (jsonrpc.Message, error) {
	for {
		var next line
		select {
		case next = <-l.incoming:
		case <-l.closed:
			return nil, io.EOF
		}
		// PowerShell opens a pipe with a byte order mark.
		if next.data = bytes.TrimSpace(bytes.TrimPrefix(next.data, []byte("\ufeff"))); len(next.data) == 0 && next.err == nil {
			continue
		}
		message, invalid := next.decode()
		request, _ := message.(*jsonrpc.Request)
		// A notification may cancel the running call, and a subscription is never answered.
		if message != nil && (request == nil || !request.IsCall() || request.Method == "subscriptions/listen") {
			return message, nil
		}
		select {
		case l.turn <- struct{}{}:
		case <-l.closed:
			return nil, io.EOF
		}
		switch {
		case next.err != nil:
			return nil, next.err
		case invalid != nil:
			l.mu.Lock()
			_, err := fmt.Fprintf(l.out, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`+"\n", invalid.Code, invalid.Message)
			l.mu.Unlock()
			if <-l.turn; err != nil {
				return nil, err
			}
		default:
			l.mu.Lock()
			l.running = request.ID
			l.mu.Unlock()
			return request, nil
		}
	}
}

func (l line) decode() (jsonrpc.Message, *jsonrpc.Error) {
	if l.tooLong {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprintf("a message may take at most %d MiB", largestRequest>>20)}
	}
	if !jsontext.Value(l.data).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: "the line is not JSON: send each message on one line"}
	}
	message, err := jsonrpc.DecodeMessage(l.data)
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "the line is not one JSON-RPC 2.0 message"}
	}
	return message, nil
}

func (l *lines) Write(_ context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		_, err = l.out.Write(append(data, '\n'))
	}
	if response, ok := message.(*jsonrpc.Response); ok && l.running.IsValid() && response.ID == l.running {
		l.running = jsonrpc.ID{}
		<-l.turn
	}
	return err
}

func (l *lines) Close() error {
	l.close.Do(func() { close(l.closed) })
	return nil
}

func (*lines) SessionID() string { return "" }
