package chat

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sakur4/internal/workload"
)

func TestAParserAgreesWithParse(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var parser Parser
	var messages []string
	skips := 0
	for n := range 300 {
		role := []string{"system", "user", "assistant", "tool"}[r.IntN(4)]
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":"%d %s"}`, role, n, strings.Repeat("text ", r.IntN(200))))
		if r.IntN(20) == 0 {
			messages = messages[:1+r.IntN(len(messages))]
		}
		list := "[ " + strings.Join(messages, ", ") + "]"
		body := []byte(fmt.Sprintf(`{"model":"%d","messages":%s,"stream":true}`, r.IntN(2000), list))
		if r.IntN(4) == 0 {
			body[len(body)-1-r.IntN(min(len(body), 3000))] = `"}],`[r.IntN(4)]
		}
		if parser.find(Completions, []byte(list)) != nil {
			skips++
		}
		got, gotErr := parser.Parse(Completions, body)
		if want, wantErr := Completions.Parse(body); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(gotErr, wantErr) {
			t.Fatalf("request %d: got error %v, want %v, or the requests differ", n, gotErr, wantErr)
		}
	}
	if skips < 100 {
		t.Errorf("only %d requests could skip their history", skips)
	}
}

func TestAParserSkipsTheHistoryInEveryDialect(t *testing.T) {
	agent := workload.Agent(1, 30)
	for i, d := range Dialects {
		var parser Parser
		for k := range agent.Batches {
			body := workload.Dialects[i].Body(agent.Messages(1, k), agent.Tools, nil)
			want, _ := d.Parse(body)
			if k > 15 && parser.find(d, body[want.from:]) == nil {
				t.Errorf("%s: request %d cannot skip", d, k)
			}
			if got, _ := parser.Parse(d, body); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s: request %d differs", d, k)
			}
		}
	}
}

// BenchmarkParser reads an agent's request whose history it has seen, and splices it again.
func BenchmarkParser(b *testing.B) {
	agent := workload.Agent(1, 100).Capped(32768)
	for i, d := range Dialects {
		body := workload.Dialects[i].Body(agent.Messages(1, 99), agent.Tools, nil)
		b.Run(d.Name, func(b *testing.B) {
			var parser Parser
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				r, _ := parser.Parse(d, body)
				r.Body(slices.Concat(r.System, r.Items(r.all)))
			}
		})
	}
}
