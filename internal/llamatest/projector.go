package llamatest

import (
	"math/rand/v2"
	"os"
)

// ImageTokens is how many tokens the projector makes of any image, apart from the text around them.
const ImageTokens = 256

// WriteProjector writes an --mmproj file with random weights, which lets any of the models see.
func WriteProjector(path string) error {
	const patch, side = 2, 16
	m := model{arch: "clip.vision", tensors: map[string]tensor{}, rand: rand.New(rand.NewPCG(1, 1))}
	m.meta = map[string]any{"general.architecture": "clip", "clip.has_vision_encoder": true, "clip.projector_type": "gemma3", "clip.use_gelu": true}
	for key, value := range map[string]any{
		"embedding_length": width, "projection_dim": width, "feed_forward_length": hidden, "block_count": 1,
		"attention.head_count": 1, "attention.layer_norm_epsilon": 1e-5, "image_size": patch * side, "patch_size": patch,
		"projector.scale_factor": 1, "image_mean": []float32{.5, .5, .5}, "image_std": []float32{.5, .5, .5},
	} {
		m.set(key, value)
	}
	patches := m.matrix(patch*patch*3, width)
	patches.shape = []uint64{patch, patch, 3, width}
	for name, t := range map[string]tensor{
		"v.patch_embd": patches, "v.position_embd": m.matrix(width, side*side),
		"v.blk.0.attn_q": m.matrix(width, width), "v.blk.0.attn_k": m.matrix(width, width), "v.blk.0.attn_v": m.matrix(width, width),
		"v.blk.0.attn_out": m.matrix(width, width), "v.blk.0.ln1": norm(), "v.blk.0.ln2": norm(),
		"v.blk.0.ffn_up": m.matrix(width, hidden), "v.blk.0.ffn_down": m.matrix(hidden, width),
		"mm.soft_emb_norm": norm(), "mm.input_projection": m.matrix(width, width),
	} {
		m.tensors[name+".weight"] = t
	}
	return os.WriteFile(path, encodeGGUF(m.meta, m.tensors), 0o600)
}
