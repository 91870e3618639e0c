// Command overhead measures what the proxy itself costs, beside a direct
// connection and a bare httputil.ReverseProxy in the same run.
//
//	go run ./bench/overhead [-dialect messages]
//
// Both proxies are processes of their own. The server is a stand-in that answers
// chat requests at once, and counts tokens with the embedded backend.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/signal"

	"sakur4/bench/internal/child"
	"sakur4/internal/workload"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 && os.Args[1] == "proxy" {
		log.Fatal(serveBare(os.Args[2:]))
	}
	binary := flag.String("binary", "", "the sakur4d to measure (default: build it)")
	turns := flag.Int("turns", 300, "requests for each figure")
	name := flag.String("dialect", "chat", "what the client speaks: chat, messages or responses")
	flag.Parse()
	dialect, err := workload.DialectNamed(*name)
	if err != nil {
		log.Fatal("overhead: ", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err = run(ctx, dialect, *binary, *turns)
	stop()
	if err != nil {
		log.Fatal("overhead: ", err)
	}
}

// serveBare is the peer, started with the flags that sakur4d gets.
func serveBare(args []string) error {
	flags := flag.NewFlagSet("proxy", flag.ExitOnError)
	bind, upstream, _ := flags.String("bind", "", ""), flags.String("upstream", "", ""), flags.String("db", "", "")
	_ = flags.Parse(args)
	target, err := url.Parse(*upstream)
	if err != nil {
		return err
	}
	bare := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}
	return http.ListenAndServe(*bind, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex() // or a quick reply is sometimes cut short
		bare.ServeHTTP(w, r)
	}))
}

// rig is the three ways to reach one server.
type rig struct {
	server  *standIn
	dialect workload.Dialect
	direct  string
	bare    *child.Proxy
	sakur4d *child.Proxy
}

func (r rig) urls() [3]string { return [3]string{r.direct, r.bare.URL, r.sakur4d.URL} }

func run(ctx context.Context, dialect workload.Dialect, binary string, turns int) error {
	dir, err := os.MkdirTemp("", "sakur4-overhead-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary == "" {
		if binary, err = child.Build(ctx, dir); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	r := rig{server: newStandIn(dialect), dialect: dialect}
	listener := httptest.NewServer(r.server)
	defer listener.Close()
	r.direct = listener.URL
	if r.bare, err = child.Start(ctx, self, r.direct, dir); err != nil {
		return err
	}
	defer r.bare.Stop()
	if r.sakur4d, err = child.Start(ctx, binary, r.direct, dir); err != nil {
		return err
	}
	defer r.sakur4d.Stop()

	r.printMemory("after its start")
	fmt.Println("\nMilliseconds until the server has the whole request, median (p99). Added is sakur4d less direct, without counting.")
	fmt.Println("\n| History | Direct | Bare proxy | sakur4d | Added | Counting |\n|---|--:|--:|--:|--:|--:|")
	for _, h := range histories {
		if err := r.printLatency(ctx, h, turns); err != nil {
			return err
		}
	}
	fmt.Println()
	if err := r.printStreams(ctx); err != nil {
		return err
	}
	return r.printSettledMemory(ctx)
}
