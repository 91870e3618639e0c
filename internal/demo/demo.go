// Package demo runs one generated chat twice on simulated servers: through the proxy, and with naive trimming.
package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"sakur4/backend"
	"sakur4/backend/embedded"
	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/internal/daemon"
	"sakur4/internal/workload"
	"sakur4/receipt"
	"sakur4/session"
)

// Config describes the chat and the server.
type Config struct {
	Kind          embedded.Kind
	Window, Turns int
	Profile       evict.Profile
	Project       string
}

// LeastWindow holds the chat's tools and leaves room for its turns.
const LeastWindow = 2048

// newChat shortens the system prompt to about a quarter of a small window.
func newChat(config Config) workload.Conversation {
	chat := workload.Agent(1, config.Turns).Capped(config.Window)
	system := &chat.Batches[0][0]
	if text := gjson.GetBytes(*system, "content").Str; len(text) > config.Window {
		*system, _ = sjson.SetBytes(*system, "content", text[:config.Window]) // a fixed key cannot fail
	}
	return chat
}

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// Run calls turn with each receipt, and with what naive trimming prefilled for the same request.
func Run(ctx context.Context, config Config, store *fabric.Store, turn func(r *receipt.Receipt, naive int)) error {
	behindProxy, stop := embedded.New(embedded.Config{Kind: config.Kind, Window: config.Window}).Listen()
	defer stop()
	direct, stopDirect := embedded.New(embedded.Config{Kind: config.Kind, Window: config.Window}).Listen()
	defer stopDirect()

	receipts := make(chan *receipt.Receipt, 1)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	d, err := daemon.Start(daemon.Config{
		Backend: backend.Config{URL: &url.URL{Scheme: "http", Host: "embedded"}, Dial: behindProxy},
		Session: session.Config{Profile: config.Profile, NoPrefill: true, OnReceipt: func(r *receipt.Receipt) { receipts <- r }},
		Project: config.Project, SessionName: "demo",
	}, store, listener)
	if err != nil {
		return err
	}
	defer d.Stop(ctx)
	<-d.Probed
	proxied := newClient(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, listener.Addr().String())
	})
	naive := newClient(direct)

	chat := newChat(config)
	var sizes []int
	for k := range chat.Batches {
		if _, err := proxied.post(ctx, "/v1/chat/completions", request(chat.Messages(1, k), chat.Tools)); err != nil {
			return err
		}
		size, err := naive.count(ctx, chat, k)
		if err != nil {
			return err
		}
		sizes = append(sizes, size)
		reply, err := naive.post(ctx, "/v1/chat/completions", request(chat.Messages(workload.Sliding.First(sizes, config.Window), k), chat.Tools))
		if err != nil {
			return fmt.Errorf("with naive trimming: %w", err)
		}
		turn(<-receipts, int(reply.Get("timings.prompt_n").Int()))
	}
	return nil
}

func request(messages []json.RawMessage, tools json.RawMessage) any {
	return struct {
		Messages []json.RawMessage `json:"messages"`
		Tools    json.RawMessage   `json:"tools,omitempty"`
	}{messages, tools}
}

type client struct{ http.Client }

func newClient(dial dialer) *client {
	return &client{http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}}
}

func (c *client) post(ctx context.Context, path string, request any) (gjson.Result, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return gjson.Result{}, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://embedded"+path, bytes.NewReader(body))
	if err != nil {
		return gjson.Result{}, err
	}
	resp, err := c.Do(req)
	if err != nil {
		return gjson.Result{}, err
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(resp.Body); err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s", gjson.GetBytes(body, "error.message").Str)
	}
	return gjson.ParseBytes(body), err
}

// count returns the tokens that request k adds.
func (c *client) count(ctx context.Context, chat workload.Conversation, k int) (int, error) {
	messages, tools := chat.Batches[k], chat.Tools
	if k > 0 {
		tools = nil
	}
	rendered, err := c.post(ctx, "/apply-template", request(messages, tools))
	if err != nil {
		return 0, err
	}
	tokens, err := c.post(ctx, "/tokenize", map[string]string{"content": rendered.Get("prompt").Str})
	return int(tokens.Get("tokens.#").Int()), err
}
