package chat

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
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
