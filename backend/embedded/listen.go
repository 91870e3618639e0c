package embedded

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// Listen serves connections that exist only in memory. Dial ignores the
// address it is given, and stop closes every connection.
func (s *Server) Listen() (dial func(ctx context.Context, network, addr string) (net.Conn, error), stop func()) {
	open, closeListener := context.WithCancel(context.Background())
	listener := &pipeListener{make(chan net.Conn), open.Done(), closeListener}
	server := &http.Server{Handler: s}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // ends only with stop
	return listener.dial, func() {
		_ = server.Close() // closing a pipe cannot fail
		serving.Wait()
	}
}

// pipeListener hands out net.Pipe connections. fasthttputil's would not do:
// net/http interrupts reads with deadlines, and takes theirs for a lost client.
type pipeListener struct {
	conns  chan net.Conn
	closed <-chan struct{}
	close  func()
}

func (l *pipeListener) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.close()
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: "embedded"} }
