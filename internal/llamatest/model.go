package llamatest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"sakur4/backend/embedded/chatml"
)

// Kind is the kind of memory that a model has.
type Kind string

// The kinds, which differ in how llama-server can reuse their cache.
const (
	Dense  Kind = "dense"  // plain attention
	SWA    Kind = "swa"    // attention with a sliding window of 512 tokens
	Hybrid Kind = "hybrid" // attention and a recurrent layer
)

const width, hidden = 32, 64

// spoken holds every word that the models say, so that replies are valid text.
var spoken = []string{"the", "and", "run", "log", "to", "is"}

// WriteModel writes a GGUF chat model with random weights. It never ends a
// reply by itself, so give each request a max_tokens or the server an -n.
func WriteModel(path string, kind Kind) error {
	m := model{meta: map[string]any{}, tensors: map[string]tensor{}, rand: rand.New(rand.NewPCG(1, 1))}
	switch kind {
	case Dense:
		m.begin("llama", "output_norm")
		m.attention()
	case SWA:
		m.begin("gemma3", "output_norm")
		m.set("attention.sliding_window", 512)
		m.set("attention.sliding_window_pattern", 2)
		for range 2 {
			m.attention("attn_q_norm", "attn_k_norm", "post_attention_norm", "post_ffw_norm")
		}
	case Hybrid:
		m.begin("lfm2", "token_embd_norm")
		m.convolution()
		m.attention("attn_q_norm", "attn_k_norm")
	default:
		return fmt.Errorf("unknown model kind %q", kind)
	}
	m.set("block_count", len(m.kvHeads))
	m.set("attention.head_count_kv", m.kvHeads)
	return os.WriteFile(path, encodeGGUF(m.meta, m.tensors), 0o600)
}

type model struct {
	arch    string
	meta    map[string]any
	tensors map[string]tensor
	kvHeads []int32 // per layer; 0 marks a recurrent one
	rand    *rand.Rand
}

func (m *model) set(key string, value any) { m.meta[m.arch+"."+key] = value }

// begin adds everything but the layers.
func (m *model) begin(arch, finalNorm string) {
	v := newVocabulary()
	m.arch = arch
	m.meta["general.architecture"] = arch
	m.meta["general.name"] = "tiny-" + arch
	m.set("context_length", 1<<20)
	m.set("embedding_length", width)
	m.set("feed_forward_length", hidden)
	m.set("attention.head_count", 1)
	m.set("attention.layer_norm_rms_epsilon", 1e-5)
	m.set("rope.freq_base", 1e6)
	m.meta["tokenizer.chat_template"] = chatml.Jinja(false)
	for key, value := range map[string]any{
		"model": "gpt2", "pre": "llama3", "tokens": v.tokens, "merges": v.merges, "token_type": v.types,
		"bos_token_id": v.ids[chatml.Start], "eos_token_id": v.ids[chatml.End], "add_bos_token": false,
	} {
		m.meta["tokenizer.ggml."+key] = value
	}

	// One feature dominates every embedding, and only the spoken words respond to it.
	input, output := m.matrix(width, len(v.tokens)), m.matrix(width, len(v.tokens))
	for id := range v.tokens {
		input.values[id*width], output.values[id*width] = 4, 0
	}
	for _, word := range spoken {
		output.values[v.ids[space+word]*width] = 8
	}
	m.tensors["token_embd.weight"], m.tensors["output.weight"] = input, output
	m.tensors[finalNorm+".weight"] = norm()
}

func (m *model) attention(norms ...string) {
	weights := map[string]tensor{}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output"} {
		weights[name] = m.matrix(width, width)
	}
	for _, name := range norms {
		weights[name] = norm()
	}
	m.layer(1, weights)
}

func (m *model) convolution() {
	const taps = 3
	m.set("shortconv.l_cache", taps)
	m.layer(0, map[string]tensor{
		"shortconv.conv":     m.matrix(taps, width),
		"shortconv.in_proj":  m.matrix(width, 3*width),
		"shortconv.out_proj": m.matrix(width, width),
	})
}

// layer completes a block around the weights that mix its tokens.
func (m *model) layer(kvHeads int32, weights map[string]tensor) {
	weights["attn_norm"], weights["ffn_norm"] = norm(), norm()
	weights["ffn_gate"], weights["ffn_up"] = m.matrix(width, hidden), m.matrix(width, hidden)
	weights["ffn_down"] = m.matrix(hidden, width)
	for name, t := range weights {
		m.tensors[fmt.Sprintf("blk.%d.%s.weight", len(m.kvHeads), name)] = t
	}
	m.kvHeads = append(m.kvHeads, kvHeads)
}

func (m *model) matrix(columns, rows int) tensor {
	values := make([]float32, columns*rows)
	for i := range values {
		values[i] = float32(m.rand.NormFloat64() * 0.02)
	}
	return tensor{[]uint64{uint64(columns), uint64(rows)}, values}
}

func norm() tensor { return tensor{[]uint64{width}, slices.Repeat([]float32{1}, width)} }
