package recall

import (
	"os"
	"strings"
	"testing"
	"time"

	"sakur4/fabric"
	"sakur4/internal/llamatest"
	"sakur4/provider"
)

func TestARealModelFindsAParaphrase(t *testing.T) {
	model := os.Getenv("SAKUR4_TEST_EMBED_MODEL")
	if model == "" {
		t.Skip("set SAKUR4_TEST_EMBED_MODEL to a GGUF of all-MiniLM-L6-v2")
	}
	server, err := llamatest.Launch(t.Context(), model, "--embeddings", "-c", "512", "-t", "1")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	embedder, err := provider.NewEmbedder(server.URL, "all-MiniLM-L6-v2", "")
	if err != nil {
		t.Fatal(err)
	}
	// Each full stop is a token, so this passage is beyond the model's 512.
	w := newWorld(t, fabric.Options{Embedder: embedder}, user("My puppy is called Biscuit."), output(strings.Repeat(".", 600)))
	go w.store.RunEmbedder(t.Context())

	var result Result
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if info, err := w.store.Info(t.Context()); err != nil || info.Vectors < len(w.Path) {
			continue
		}
		if result = w.send(user("What is the name of my dog?")); result.Degraded == nil { // a busy machine can miss the deadline
			break
		}
	}
	if !strings.Contains(result.Text, "user: My puppy is called Biscuit.") {
		t.Errorf("got %+v", result)
	}

	server.Stop()
	if result = w.send(user("Who is Biscuit?")); result.Degraded == nil || !strings.Contains(result.Text, "My puppy") {
		t.Errorf("with the server down, got %+v", result)
	}
}
