package session

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"

	"sakur4/evict"
	"sakur4/fabric"
)

// Forget removes what was chosen from the store, and from the plans of the chats that recalled it.
// The slot files that it names are left for the caller to remove.
func Forget(ctx context.Context, store *fabric.Store, choice fabric.Choice, dryRun bool) (fabric.Forgotten, error) {
	return store.Forget(ctx, fabric.Forgetting{Choice: choice, DryRun: dryRun, Redact: redact})
}

// redact drops the notes that quote a forgotten episode from a plan as [savePlan] stored it.
func redact(first string, gone func(fabric.EpisodeID) bool) (redacted string, dropped []int, err error) {
	const prefix = "ep_"
	if !strings.Contains(first, prefix) {
		return first, nil, nil
	}
	var plan evict.Plan
	if err := json.Unmarshal([]byte(first), &plan); err != nil {
		return "", nil, err
	}
	quotes := func(n evict.Note) bool {
		return slices.ContainsFunc(n.Refs, func(ref string) bool {
			episode, _, _ := strings.Cut(ref, ".")
			id, _ := fabric.ParseEpisodeID(episode)
			return strings.HasPrefix(ref, prefix) && gone(id)
		})
	}
	for i, n := range plan.Notes {
		if quotes(n) {
			dropped = append(dropped, i+1)
		}
	}
	if dropped == nil {
		return first, nil, nil
	}
	data, err := json.Marshal(plan.Without(quotes), json.OmitZeroStructFields(true), jsontext.AllowInvalidUTF8(true))
	return string(data), dropped, err
}
