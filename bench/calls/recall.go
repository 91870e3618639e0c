package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"sakur4/fabric"
	"sakur4/gateway"
	"sakur4/internal/corpus"
)

func request(tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":`+
		`{"io.modelcontextprotocol/protocolVersion":%q,"io.modelcontextprotocol/clientCapabilities":{}}}}`+"\n", tool, arguments, gateway.ProtocolVersion)
}

func succeeded(answer []byte) bool {
	return gjson.GetBytes(answer, "result.structuredContent").Exists()
}

// A transport sends one request to a running server, and returns its answer.
type transport func(request string) ([]byte, error)

// serve starts a server that runs until stop. It reads the address of one that listens from its banner.
func (r rig) serve(ctx context.Context, name string) (send transport, stop func(), err error) {
	cmd := r.command(ctx, "serve", "--no-dream", "--project", project, "--transport", name)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	stop = func() { _ = cmd.Process.Signal(os.Interrupt); _ = cmd.Wait() }
	lines := bufio.NewReaderSize(out, 1<<20)
	if name == "stdio" {
		return func(request string) ([]byte, error) {
			if _, err := io.WriteString(in, request); err != nil {
				return nil, err
			}
			return lines.ReadBytes('\n')
		}, stop, nil
	}
	banner, _ := lines.ReadString('\n')
	url := strings.TrimSpace(strings.TrimPrefix(banner, "sakur4d MCP on"))
	return func(request string) ([]byte, error) {
		post, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(request))
		if err != nil {
			return nil, err
		}
		post.Header = http.Header{
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Mcp-Protocol-Version": {gateway.ProtocolVersion}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"memory.recall"},
		}
		resp, err := http.DefaultClient.Do(post)
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		return io.ReadAll(resp.Body)
	}, stop, nil
}

// printRecalls puts each query to the store in this process, and then to a running server.
func (r rig) printRecalls(ctx context.Context) error {
	store, err := fabric.Open(ctx, r.db, fabric.Options{})
	if err != nil {
		return err
	}
	defer store.Close()
	info, err := store.Info(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(r.out, "Milliseconds for a recall among %d episodes, median (p95). Added is the difference for each query.\n\n"+
		"| Transport | Store.Search | memory.recall | Added |\n|---|--:|--:|--:|\n", info.Episodes)
	for _, t := range [][2]string{{"stdio", "stdio"}, {"HTTP", "127.0.0.1:0"}} {
		send, stop, err := r.serve(ctx, t[1])
		if err != nil {
			return err
		}
		defer stop()
		var searches, recalls, added times
		text := corpus.New(2)
		for range r.runs {
			query := text.Query()
			call := request("memory.recall", fmt.Sprintf(`{"query":%q}`, query))
			began := time.Now()
			found, err := store.Search(ctx, fabric.Query{Text: query, Project: project})
			if err != nil {
				return err
			}
			search := time.Since(began)
			answer, err := send(call)
			recall := time.Since(began) - search
			if hits := gjson.GetBytes(answer, "result.structuredContent.results.#"); err != nil || int(hits.Int()) < len(found.Hits) || !succeeded(answer) {
				return errors.Join(fmt.Errorf("memory.recall %q: %s", query, answer), err)
			}
			searches, recalls, added = append(searches, search), append(recalls, recall), append(added, recall-search)
		}
		fmt.Fprintf(r.out, "| %s | %s | %s | %s |\n", t[0], searches, recalls, added)
	}
	return nil
}
