package recall

import (
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"sakur4/fabric"
	"sakur4/ledger"
)

// currentRef names the value that was shown with a stale passage.
func currentRef(r fabric.Revision) string {
	if r.Cause == fabric.Corrected {
		return r.By.String() + ".0"
	}
	return r.By.String() + ".current"
}

// withoutRepeats drops the passages that a stale one already gives as its current value.
func withoutRepeats(hits []fabric.Hit) []fabric.Hit {
	current := map[fabric.EpisodeID]string{}
	for _, hit := range hits {
		if hit.Stale != nil {
			current[hit.Stale.By] += hit.Stale.Current
		}
	}
	return slices.DeleteFunc(hits, func(h fabric.Hit) bool {
		return h.Stale == nil && strings.Contains(current[h.Episode], strings.TrimSpace(h.Text))
	})
}

// withSummary adds the summary of a file that a question names, if nothing else would show that file.
// Other summaries only repeat passages, and are not worth their tokens.
func (r Request) withSummary(ctx context.Context, store *fabric.Store, c cue, found fabric.Results, chosen []fabric.Hit) ([]fabric.Hit, error) {
	var named []string
	for word := range strings.FieldsSeq(c.text) {
		if word = strings.Trim(word, "`'\"()?!.,:;"); strings.ContainsAny(word, "./") {
			named = append(named, path.Base(word))
		}
	}
	if named == nil {
		return chosen, nil
	}
	summaries, err := store.Derive(ctx, found, fabric.SummaryHit)
	summaries = slices.DeleteFunc(summaries, func(h fabric.Hit) bool { return h.File == "" || !slices.Contains(named, path.Base(h.File)) })
	shown := func(summary fabric.Hit) bool {
		return r.present(summary) || slices.ContainsFunc(chosen, func(h fabric.Hit) bool { return h.Episode == summary.Episode })
	}
	if len(summaries) == 0 || slices.ContainsFunc(summaries, shown) {
		return chosen, err
	}
	// It follows the best of the passages, and must not take their room.
	const lead = 4
	return slices.Insert(chosen, min(len(chosen), lead), slices.MaxFunc(summaries, readingOrder)), err
}

// Corrections returns a block for each superseded episode that the prompt shows without its correction.
// shown holds the Refs of the results in the prompt.
func Corrections(ctx context.Context, store *fabric.Store, shown []string) (results []Result, err error) {
	passages := map[fabric.EpisodeID]int{} // one that is shown of each episode
	for _, ref := range shown {
		episode, passage, _ := strings.Cut(ref, ".")
		if id, ok := fabric.ParseEpisodeID(episode); ok {
			passages[id], _ = strconv.Atoi(passage)
		}
	}
	corrections, err := store.Corrections(ctx, slices.Collect(maps.Keys(passages)))
	given := slices.Clone(shown)
	for _, id := range slices.Sorted(maps.Keys(corrections)) {
		correction := *corrections[id]
		if slices.Contains(given, currentRef(correction)) {
			continue
		}
		old, err := store.Passages(ctx, id)
		if err != nil || passages[id] >= len(old) {
			return results, err
		}
		const enoughToKnowIt = 160
		hit := old[passages[id]]
		text := opening + "recalled earlier (stale):\n" + quote(ledger.Clip(hit.Text, enoughToKnowIt)) + current(correction) + closing
		given = append(given, currentRef(correction))
		results = append(results, Result{Text: text, Refs: []string{ref(hit), currentRef(correction)}})
	}
	return results, err
}
