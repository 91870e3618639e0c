package proxy_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"sakur4/backend/embedded"
	"sakur4/fabric"
	"sakur4/internal/llamatest"
	"sakur4/internal/proxytest"
	"sakur4/receipt"
)

// sdkTurn sends the chat, adds the reply and next to it, and returns the reply's words and the prompt's size by its usage.
type sdkTurn func(stream bool, next string) (said string, prompt int)

var sdks = map[string]func(t *testing.T, url string, maxTokens int64) sdkTurn{"anthropic": anthropicSDK, "responses": responsesSDK}

func anthropicClient(url string) anthropic.Client {
	return anthropic.NewClient(anthropicoption.WithBaseURL(url), anthropicoption.WithAPIKey("any"), anthropicoption.WithMaxRetries(0))
}

func anthropicSDK(t *testing.T, url string, maxTokens int64) sdkTurn {
	client := anthropicClient(url)
	request := anthropic.MessageNewParams{
		Model: "any", MaxTokens: maxTokens, System: []anthropic.TextBlockParam{{Text: "You are terse."}},
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Fix the tests."))},
		Tools:    []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{Name: "bash", InputSchema: anthropic.ToolInputSchemaParam{Properties: map[string]any{}}}}},
	}
	return func(stream bool, next string) (said string, prompt int) {
		reply := &anthropic.Message{}
		if stream {
			events := client.Messages.NewStreaming(t.Context(), request)
			defer events.Close()
			for events.Next() {
				must(0, reply.Accumulate(events.Current()))
			}
			must(0, events.Err())
		} else {
			reply = must(client.Messages.New(t.Context(), request))
		}
		answer := anthropic.NewTextBlock(next)
		for _, block := range reply.Content {
			if said += block.Thinking + block.Text + string(block.Input); block.Type == "tool_use" {
				answer = anthropic.NewToolResultBlock(block.ID, next, false)
			}
		}
		request.Messages = append(request.Messages, reply.ToParam(), anthropic.NewUserMessage(answer))
		return said, int(reply.Usage.InputTokens + reply.Usage.CacheReadInputTokens)
	}
}

func responsesSDK(t *testing.T, url string, maxTokens int64) sdkTurn {
	client := openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey("any"), option.WithMaxRetries(0))
	request := responses.ResponseNewParams{
		Model: "any", MaxOutputTokens: openai.Int(maxTokens), Instructions: openai.String("You are terse."),
		Tools: []responses.ToolUnionParam{responses.ToolParamOfFunction("bash", map[string]any{"type": "object"}, false)},
	}
	input := &request.Input.OfInputItemList
	*input = append(*input, responses.ResponseInputItemParamOfMessage("Fix the tests.", "user"))
	return func(stream bool, next string) (said string, prompt int) {
		var reply responses.Response
		if stream {
			events := client.Responses.NewStreaming(t.Context(), request)
			defer events.Close()
			for events.Next() {
				reply = events.Current().Response
			}
			must(0, events.Err())
		} else {
			reply = *must(client.Responses.New(t.Context(), request))
		}
		answer := responses.ResponseInputItemParamOfMessage(next, "user")
		for _, it := range reply.Output {
			var again responses.ResponseInputItemUnionParam
			switch it.Type {
			case "reasoning":
				said, again.OfReasoning = said+it.AsReasoning().Content[0].Text, new(it.AsReasoning().ToParam())
			case "message":
				said, again.OfOutputMessage = said+it.Content[0].Text, new(it.AsMessage().ToParam())
			default:
				said, again.OfFunctionCall = said+it.AsFunctionCall().Arguments, new(it.AsFunctionCall().ToParam())
				answer = responses.ResponseInputItemUnionParam{}
				must(0, json.Unmarshal(must(json.Marshal(map[string]string{"type": "function_call_output", "call_id": it.CallID, "output": next})), &answer))
			}
			*input = append(*input, again)
		}
		*input = append(*input, answer)
		return said, int(reply.Usage.InputTokens)
	}
}

// converse checks each turn against what the SDK read of it.
func converse(t *testing.T, p *proxytest.Proxy, turn sdkTurn, turns, tokens int) {
	cuts := 0
	for i := range turns {
		said, prompt := turn(i%2 == 0, filler(i, tokens))
		r := p.Receipt()
		if r.Outcome != receipt.Complete || len(r.Faults) > 0 || r.Estimated || *r.Prompt != prompt || i > 0 && *r.Reused == 0 && r.Cut == nil {
			t.Fatal(&r)
		}
		stored, kept := transcript(t, p, r), ""
		for _, part := range stored[len(stored)-1].Parts {
			if part.Kind != fabric.PartExtra {
				kept += part.Text
			}
		}
		equal(t, "stored reply", kept, said)
		if r.Cut != nil {
			cuts++
		}
	}
	equal(t, "cut at all", cuts > 0, true)
	equal(t, "episodes, each stored once", counts(t, p).Episodes, 2*turns)
}

func TestSDKsCallToolsAndThink(t *testing.T) {
	t.Parallel()
	for name, sdk := range sdks {
		t.Run(name, func(t *testing.T) {
			p := start(t, func(o *proxytest.Options) {
				o.Server.Reasoning, o.Server.APIKey = true, "any"
				o.Server.Reply = func([]json.RawMessage) embedded.Reply {
					return embedded.Reply{Reasoning: "Run them first.", Content: "Running.", Calls: []embedded.Call{{Name: "bash", Arguments: `{"command":"go test"}`}}}
				}
			})
			converse(t, p, sdk(t, p.URL, 64), 14, 400)
		})
	}
}

func TestSDKsTalkToARealServer(t *testing.T) {
	t.Parallel()
	server := llamatest.Start(t, llamatest.Dense, append(llamatest.ReasoningFlags(), "-c", "2048")...)
	for name, sdk := range sdks {
		t.Run(name, func(t *testing.T) {
			p := start(t, func(o *proxytest.Options) { o.UpstreamURL = server.URL })
			converse(t, p, sdk(t, p.URL, 6), 12, 80)
		})
	}
}

func TestAnthropicSDKReadsARefusal(t *testing.T) {
	t.Parallel()
	client := anthropicClient(start(t).URL)
	_, err := client.Messages.New(t.Context(), anthropic.MessageNewParams{
		Model: "any", MaxTokens: 9, System: []anthropic.TextBlockParam{{Text: filler(1, 2*window)}},
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hello."))},
	})
	refusal, ok := errors.AsType[*anthropic.Error](err)
	if !ok || refusal.Type() != "invalid_request_error" || !strings.Contains(err.Error(), "prompt is too long") {
		t.Errorf("got %v", err)
	}
}
