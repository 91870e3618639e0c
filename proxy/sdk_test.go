package proxy_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"sakur4/backend/embedded"
	"sakur4/fabric"
	"sakur4/internal/llamatest"
	"sakur4/internal/proxytest"
	"sakur4/receipt"
)

func sdkRequest() openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{
		Model: "any", MaxTokens: openai.Int(64),
		Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage("You are terse."), openai.UserMessage("Fix the tests.")},
		Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: "bash", Parameters: openai.FunctionParameters{"type": "object", "properties": map[string]any{}},
		})},
	}
}

func streamWithSDK(t *testing.T, p *proxytest.Proxy, request openai.ChatCompletionNewParams) (reply openai.ChatCompletionMessage, reasoning string) {
	t.Helper()
	client := openai.NewClient(option.WithBaseURL(p.URL+"/v1"), option.WithAPIKey("any"), option.WithMaxRetries(0))
	stream := client.Chat.Completions.NewStreaming(t.Context(), request)
	defer stream.Close()
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		whole.AddChunk(stream.Current())
		reasoning += gjson.Get(stream.Current().RawJSON(), "choices.0.delta.reasoning_content").Str
	}
	if err := stream.Err(); err != nil {
		t.Fatal(err)
	}
	return whole.Choices[0].Message, reasoning
}

func TestSDKStreamsToolsAndReasoning(t *testing.T) {
	t.Parallel()
	p := start(t, func(o *proxytest.Options) {
		o.Server.Reasoning = true
		o.Server.Reply = func([]json.RawMessage) embedded.Reply {
			return embedded.Reply{Reasoning: "Run them first.", Content: "Running.", Calls: []embedded.Call{{Name: "bash", Arguments: `{"command":"go test"}`}}}
		}
	})
	const turns = 14
	request, cuts := sdkRequest(), 0
	for i := range turns {
		reply, reasoning := streamWithSDK(t, p, request)
		equal(t, "reply", reasoning+" "+reply.Content+" "+reply.ToolCalls[0].Function.Arguments, `Run them first. Running. {"command":"go test"}`)
		r := p.Receipt()
		stored := transcript(t, p, r)
		equal(t, "stored reasoning", stored[len(stored)-1].Parts[0], fabric.Part{Kind: fabric.PartReasoning, Text: reasoning})
		if r.Cut != nil {
			cuts++
		}
		request.Messages = append(request.Messages, reply.ToParam(), openai.ToolMessage(filler(i, 400), reply.ToolCalls[0].ID))
	}
	equal(t, "cut at all", cuts > 0, true)
	equal(t, "episodes, each stored once", counts(t, p).Episodes, 2*turns)
}

func TestSDKStreamsFromARealServer(t *testing.T) {
	t.Parallel()
	server := llamatest.Start(t, llamatest.Dense, append(llamatest.ReasoningFlags(), "-c", "2048")...)
	p := start(t, func(o *proxytest.Options) { o.UpstreamURL = server.URL })
	request, cuts := sdkRequest(), 0
	request.MaxTokens = openai.Int(6)
	for i := range 12 {
		reply, _ := streamWithSDK(t, p, request)
		r := p.Receipt()
		if r.Outcome != receipt.Complete || len(r.Faults) > 0 || r.Estimated || r.Simulated || *r.Prompt >= 2048 {
			t.Fatal(&r)
		}
		if r.Cut != nil {
			cuts++
		} else if i > 0 && *r.Reused == 0 {
			t.Errorf("nothing was reused:\n%s", &r)
		}
		request.Messages = append(request.Messages, reply.ToParam(), openai.UserMessage(filler(i, 80)))
	}
	equal(t, "cut at all", cuts > 0, true)
}

func TestRealRouterLoadsOnlyWhatAClientAsksFor(t *testing.T) {
	t.Parallel()
	models := t.TempDir()
	for _, name := range []string{"asked", "spare"} {
		if err := llamatest.WriteModel(filepath.Join(models, name+".gguf"), llamatest.Dense); err != nil {
			t.Fatal(err)
		}
	}
	server := llamatest.Start(t, llamatest.Dense, "-m", "", "--models-dir", models, "-c", "2048")
	p := start(t, func(o *proxytest.Options) { o.UpstreamURL = server.URL })
	t.Cleanup(func() { p.Do("POST", "/models/unload", []byte(`{"model":"asked"}`)) })
	loaded := func() string {
		p.Do("GET", "/sakur4/health", nil)
		_, list := p.Do("GET", "/models", nil)
		return gjson.Get(list, `data.#(status.value!="unloaded")#.id`).Raw
	}
	equal(t, "loaded at first", loaded(), `[]`)
	d := open(t, p, "Hello.").pad(8)
	d.Model, d.MaxTokens = "asked", 2
	r := d.send().Receipt
	equal(t, "window", r.Window, 2048)
	equal(t, "cut by exact counts", r.Cut != nil && !r.Estimated, true)
	equal(t, "loaded", loaded(), `["asked"]`)
}
