package atlas_test

import (
	"os"
	"path/filepath"
	"testing"

	"sakur4/atlas"
	"sakur4/cortex"
	"sakur4/fabric"
)

func TestSymbolsAreRecalledAndTheirSummariesGoStale(t *testing.T) {
	m, root := newMemory(t), t.TempDir()
	write := func(source string) {
		must(0, os.WriteFile(filepath.Join(root, "tax.go"), []byte("package tax\n\n"+source), 0o600))
	}
	const steady = "func Total() int { return VatRate() }\n"
	write("// VatRate is in percent.\nfunc VatRate() int { return 19 }\n\nfunc Legacy() {}\n\n" + steady)
	must(cortex.Open(m.Store, "p").Index(t.Context(), root, cortex.Options{}))
	must(m.commit(fabric.Entry{Role: "user", Content: "We spoke of the rate."}))
	equal(t, "promoted", m.dream().Promoted, 3)
	equal(t, "facts", must(atlas.Count(t.Context(), m.Store, "p")).ProjectFacts, 3)

	const now = "func VatRate() int { return 7 + 0 }"
	write(now + "\n\n" + steady)
	results := m.recall(fabric.Query{Text: "vat rate"}).Results
	equal(t, "the symbol", []any{results[0].Kind, results[0].Retrievers, results[0].Stale}, []any{fabric.FactHit, []string{"graph"}, false})
	equal(t, "its summary", []any{results[1].Text, results[1].Current}, []any{"// VatRate is in percent.\nfunc VatRate() int { return 19 }", new(now)})
	equal(t, "results", len(results), 3)

	s := must(atlas.Stale(t.Context(), m.Store, "p", nil, 50))
	equal(t, "staleness", []any{s.Total, s.Stale, s.Deleted, s.Entries[0].AnchorType}, []any{3, 2, 1, "symbolic_fact"})
	r := m.dream()
	equal(t, "dream", []int{r.Promoted, r.Regenerated, r.Archived}, []int{0, 1, 1})
	equal(t, "stale after", must(atlas.Count(t.Context(), m.Store, "p")).Stale, 0)
}
