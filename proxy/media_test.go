package proxy_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/sjson"

	"sakur4/internal/llamatest"
	"sakur4/internal/proxytest"
	"sakur4/internal/workload"
)

func TestMediaIsSizedByTheServerAndEvicted(t *testing.T) {
	eachDialect(t, func(t *testing.T, in workload.Dialect) {
		for _, size := range []int{70, 1500} {
			p := start(t, func(o *proxytest.Options) { o.Server.MediaTokens, o.Server.Window = size, 2*window })
			d := open(t, p, "Describe these.")
			var turn proxytest.Turn
			cuts := 0
			for n := range 24 {
				d.add(say("assistant", filler(n, 300)), picture(n))
				turn = d.sendIn(in)
				holds(t, string(turn.Forwarded), fmt.Sprintf(`iVBORw0KGgo%d"`, n), 1)
				r := turn.Receipt
				if r.Cut != nil {
					cuts++
					equal(t, "cut for the size that the server gave", strings.Contains(r.Cut.Reason, "too large"), false)
				}
				equal(t, "cut before it was due", cuts > 0 && (n+1)*(size+320) < window, false)
			}
			equal(t, "cut at all", cuts > 0, true)
			holds(t, string(turn.Forwarded), `iVBORw0KGgo0"`, 0)
			holds(t, fmt.Sprint(transcript(t, p, turn.Receipt)), `iVBORw0KGgo0"`, 1)
		}
	})
}

func TestASoundIsSizedLikeAnImage(t *testing.T) {
	t.Parallel()
	p := start(t, func(o *proxytest.Options) { o.Server.MediaTokens = 200 })
	sound := `{"type":"input_audio","input_audio":{"format":"wav","data":"` + strings.Repeat("AAAA", 1<<16) + `"}}`
	d := open(t, p, "Listen.")
	for range 10 {
		turn := d.add(say("assistant", "Yes."), json.RawMessage(`{"role":"user","content":[`+sound+`]}`)).send()
		equal(t, "unchanged", unchanged(turn), true)
	}
	turn := d.untilCut()
	equal(t, "fits", *turn.Receipt.Prompt < window/2+window/8, true)
	holds(t, string(turn.Forwarded), sound, 0)
}

func TestManySmallImagesAreNotRefusedOnAGuess(t *testing.T) {
	t.Parallel()
	p := start(t, func(o *proxytest.Options) { o.Server.MediaTokens = 64 })
	album := picture(0)
	for n := range 20 {
		album = must(sjson.SetRawBytes(album, "content.-1", fmt.Appendf(nil, pixel, n+1)))
	}
	equal(t, "unchanged", unchanged(open(t, p, "Hello.").add(say("assistant", "Hi."), album).send()), true)
}

func TestARealServerSizesImagesInEveryDialect(t *testing.T) {
	t.Parallel()
	projector := filepath.Join(t.TempDir(), "mmproj.gguf")
	must(0, llamatest.WriteProjector(projector))
	server := llamatest.Start(t, llamatest.Dense, "--mmproj", projector, "-c", "4096")
	p := start(t, func(o *proxytest.Options) { o.UpstreamURL = server.URL })
	for i, in := range workload.Dialects {
		d := open(t, p, "Describe these in "+in.Name)
		d.MaxTokens = 2
		previous := 0
		for n := 1; ; n++ {
			var file bytes.Buffer
			must(0, png.Encode(&file, image.NewGray(image.Rect(0, 0, 2+n, 2+i))))
			d.add(say("assistant", "Next."), fmt.Appendf(nil, `{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,%s"}}]}`,
				base64.StdEncoding.EncodeToString(file.Bytes())))
			r := d.sendIn(in).Receipt
			if r.Cut != nil {
				// Had each image kept its first guess, the cut would have come early.
				if previous < window-3*llamatest.ImageTokens || *r.Prompt > window/2 || strings.Contains(r.Cut.Reason, "too large") {
					t.Errorf("%s: cut after a prompt of %d:\n%s", in.Name, previous, &r)
				}
				break
			}
			equal(t, "the prompt before is reused", *r.Reused >= previous-8, true)
			previous = *r.Prompt
		}
	}
}
