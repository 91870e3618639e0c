package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded"
	"sakur4/internal/llamatest"
)

// upstream is a server for one run.
type upstream struct {
	name   string
	window int
	// leastWindows is how long the chat must grow, and ending what the agent must print after each message.
	leastWindows float64
	ending       string
	start        func(ctx context.Context, a agent, window int, work string) (server http.Handler, stop func(), err error)
}

var upstreams = []upstream{
	{"scripted", 32768, 3, resting, startScripted},
	{"real", 65536, 0, "", startReal}, // the tiny model's tokens are short
}

const (
	chapters, chapterLines = 60, 150
	resting                = "That is enough reading for now."
)

func chapterFile(n int) string { return fmt.Sprintf("chapter%d.txt", n) }

var chapterEnd = regexp.MustCompile(`The end of chapter (\d+)`)

func writeChapters(work string) error {
	words := strings.Fields("amber birch cedar delta ember fjord grove heath inlet jade kelp larch maple north oak pine quay reed slate thorn")
	dice := rand.New(rand.NewPCG(1, 1))
	for n := 1; n <= chapters; n++ {
		var text strings.Builder
		for range chapterLines {
			for range 9 {
				text.WriteString(words[dice.IntN(len(words))] + " ")
			}
			text.WriteString("again.\n")
		}
		if err := os.WriteFile(filepath.Join(work, chapterFile(n)), fmt.Appendf(nil, "%sThe end of chapter %d.\n", &text, n), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// startScripted has the model read one chapter after another, and rest after each half of them.
func startScripted(_ context.Context, a agent, window int, work string) (http.Handler, func(), error) {
	reply := func(messages []json.RawMessage) embedded.Reply {
		read, isResult := 0, false
		for _, raw := range messages {
			m := gjson.ParseBytes(raw)
			if role := m.Get("role").Str; role != "system" && role != "developer" {
				isResult = role == "tool"
			}
			if end := chapterEnd.FindStringSubmatch(m.Get("content").String()); isResult && end != nil {
				read, _ = strconv.Atoi(end[1])
			} else if isResult && m.Get("role").Str == "tool" {
				return embedded.Reply{Content: "The tool failed: " + m.Get("content").String()}
			}
		}
		if isResult && read%(chapters/2) == 0 {
			return embedded.Reply{Content: resting}
		}
		return embedded.Reply{Content: "Reading on.", Calls: []embedded.Call{a.read(chapterFile(read + 1))}}
	}
	return embedded.New(embedded.Config{Window: window, Reply: reply}), func() {}, writeChapters(work)
}

func startReal(ctx context.Context, _ agent, window int, work string) (http.Handler, func(), error) {
	model := filepath.Join(filepath.Dir(work), "dense.gguf")
	if err := llamatest.WriteModel(model, llamatest.Dense); err != nil {
		return nil, nil, err
	}
	// The tiny model never ends a reply by itself, so two of its six words stop it.
	server, err := llamatest.Launch(ctx, model, "-c", strconv.Itoa(window), "-t", "1", "--fit", "off", "--reverse-prompt", " log run")
	if err != nil {
		return nil, nil, err
	}
	address, _ := url.Parse(server.URL)
	forward := httputil.NewSingleHostReverseProxy(address)
	forward.Transport = &http.Transport{DisableKeepAlives: true}
	return forward, server.Stop, nil
}
