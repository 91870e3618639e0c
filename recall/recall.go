// Package recall decides what, of all that is absent from a prompt, is worth its tokens now.
//
// Every injected token is prefill, so most turns get nothing. [Wanted] says so without touching the store.
package recall

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"sakur4/fabric"
)

// Message is one of the messages that a request adds.
type Message struct {
	Role, Text, Tool string
	Calls            []string // each call's name and arguments
	Output           bool     // a tool result, or tool output that the client sent as a user message
}

// Request describes a turn and what its prompt already holds.
type Request struct {
	Scope   fabric.Scope
	Named   bool // the user or the client named the session
	Project bool // the project's other chats may be recalled
	Trusted bool // if false, only the request's own history may be

	Root   fabric.Hash
	Path   []fabric.EpisodeID // the whole history, already recorded, in order
	Recent []fabric.EpisodeID // what else of the history is recorded; its readings make older ones stale too
	Shrunk bool               // the client has replaced old tool results with less

	InPrompt func(i int) bool       // whether Path[i] is in the forwarded prompt, whole
	Injected map[string]bool        // Refs of earlier results that the prompt still shows
	Shown    func(text string) bool // whether the digests quote this text

	Newest []Message // the last assistant message, if any, and everything after it

	// Earlier returns the text of the prompt's messages before the newest. It is called only when Debt is set.
	Earlier func() string

	Debt          int // tokens recalled lately; see [Repaid]
	Budget        int // in tokens
	TokensPerByte float64
}

// Result is what to append to the newest message.
type Result struct {
	Text     string   // empty, or a block that starts with a blank line
	Refs     []string // the passages in Text
	Degraded error    // the embedder was slow or dead; Text is still valid
}

// Wanted reports whether the newest messages could call for recall. It does no I/O.
func Wanted(newest []Message) bool { return len(cues(newest)) > 0 }

// Select returns the relevant passages that the prompt lacks, within the budget.
func Select(ctx context.Context, store *fabric.Store, r Request) (Result, error) {
	var result Result
	reach := &fabric.Reach{
		Tenant:      r.Scope.Tenant,
		Root:        r.Root,
		Shrunk:      r.Shrunk,
		Path:        r.Path[:max(0, len(r.Path)-len(r.Newest))], // or the best match of a question would be itself
		Newest:      r.Recent,
		Corrections: r.Trusted,
		Session:     r.Trusted && r.Named,
		Project:     r.Trusted && r.Project,
	}
	if r.Budget <= 0 {
		return result, nil
	}
	for _, c := range cues(r.Newest) {
		found, err := store.Search(ctx, fabric.Query{
			Text: c.text, Project: r.Scope.Project, Session: r.Scope.Session, Reach: reach,
			Limit: c.kind.hits, Neighbours: true, WordsOnly: c.kind != question,
		})
		if err != nil {
			return Result{}, err
		}
		result.Degraded = cmp.Or(result.Degraded, found.Degraded)
		tokens := min(r.Budget, c.kind.tokens)
		if c.kind == question {
			tokens = r.ration(c.text, found.Hits)
		}
		if tokens == 0 {
			continue
		}
		chosen := c.kind.choose(r, c, slices.Clone(found.Hits))
		if c.kind == knownError && len(chosen) > 0 {
			chosen, err = r.withResponse(ctx, store, chosen[0])
		}
		if c.kind == question {
			chosen, err = r.withSummary(ctx, store, c, found, chosen)
		}
		if err = cmp.Or(err, store.Revise(ctx, found, chosen)); err != nil {
			return Result{}, err
		}
		if chosen = withoutRepeats(r.fill(chosen, tokens)); len(chosen) > 0 {
			result.Text, result.Refs = render(chosen, r.Root), refs(chosen)
			break
		}
	}
	return result, nil
}

// ref names a passage or a summary. It starts with the episode's id, by which forget finds it.
func ref(hit fabric.Hit) string {
	if hit.Kind == fabric.SummaryHit {
		return hit.Episode.String() + ".summary"
	}
	return hit.Episode.String() + "." + strconv.Itoa(hit.Passage)
}

func refs(hits []fabric.Hit) (refs []string) {
	for _, hit := range hits {
		if refs = append(refs, ref(hit)); hit.Stale != nil {
			refs = append(refs, currentRef(*hit.Stale))
		}
	}
	return refs
}

// present reports whether the model can already see a passage.
func (r Request) present(hit fabric.Hit) bool {
	return hit.Index >= 0 && r.InPrompt != nil && r.InPrompt(hit.Index) ||
		r.Injected[ref(hit)] || r.Shown != nil && r.Shown(strings.TrimSpace(hit.Text))
}

// usualTokensPerByte is on the high side for prose and code, for a caller that has no measure.
const usualTokensPerByte = 0.35

// fill takes each of candidates in turn that still fits, and returns them in reading order.
func (r Request) fill(candidates []fabric.Hit, tokens int) (chosen []fabric.Hit) {
	room := int(float64(tokens) / cmp.Or(max(r.TokensPerByte, 0), usualTokensPerByte))
	used := 0
	for _, hit := range candidates {
		if used+len(strings.TrimSpace(hit.Text)) > room {
			continue
		}
		i, _ := slices.BinarySearchFunc(chosen, hit, readingOrder)
		with := slices.Insert(slices.Clone(chosen), i, hit)
		if size := len(render(with, r.Root)); size <= room {
			chosen, used = with, size
		}
	}
	return chosen
}

// readingOrder is the order within a chat, and the order of time between chats.
func readingOrder(a, b fabric.Hit) int {
	if a.Root == b.Root {
		return cmp.Compare(a.Position, b.Position)
	}
	return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Episode, b.Episode))
}
