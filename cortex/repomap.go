package cortex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"sakur4/cortex/syntax"
)

// MapOptions configures [Graph.Map].
type MapOptions struct {
	Budget int      // in tokens
	Focus  []string // files or folders to put first, with what they use
	Names  bool     // in place of signatures, so that more fit
	Dated  bool     // start with a line that says when the index last changed

	// Tokenizer counts the tokens. If it is nil or cannot, an estimate that errs high takes its place.
	Tokenizer Tokenizer
}

// A Tokenizer is an inference server.
type Tokenizer interface {
	Counts() bool
	Tokenize(ctx context.Context, text string, whole bool) ([]int32, error)
}

// Map is an outline of a repository's most central files.
type Map struct {
	Map       string `json:"map"`
	Tokens    int    `json:"tokens_used"`
	Budget    int    `json:"token_budget"`
	Estimated bool   `json:"tokens_estimated"`
	Files     int    `json:"files_shown"`
	Total     int    `json:"files_indexed"`
	Note      string `json:"note,omitempty"`
}

// Map returns the map that fits a budget.
func (g *Graph) Map(ctx context.Context, o MapOptions) (m Map, err error) {
	if o.Budget < 1 {
		return m, errors.New("the budget must be at least 1 token")
	}
	var d *draft
	note, err := g.ask(ctx, func(v *view) (err error) {
		d, err = v.draft(o)
		return err
	})
	if err != nil {
		return m, err
	}
	m = d.fit(ctx)
	m.Note = note
	return m, nil
}

// A draft has more symbols than fit. Fitting it may call a server, so that waits until the store is let go.
type draft struct {
	MapOptions
	*ranking
	symbols []rankedSymbol
	top     float64 // the highest rank
}

func (v *view) draft(o MapOptions) (*draft, error) {
	var focus func(string) bool
	var tests []func(string) bool
	for _, name := range o.Focus {
		if strings.TrimSpace(name) == "" {
			continue
		}
		test := v.pathFilter(name)
		if !slices.ContainsFunc(v.catalog(), func(e entry) bool { return test(e.path) }) {
			v.outdated = true // it may be new
			return nil, fmt.Errorf("no indexed file or folder is named %q; paths start at %s", name, v.Root)
		}
		tests = append(tests, test)
		focus = func(path string) bool {
			return slices.ContainsFunc(tests, func(test func(string) bool) bool { return test(path) })
		}
	}
	d := &draft{MapOptions: o, ranking: v.rank(focus)}
	for _, rank := range d.rank {
		d.top = max(d.top, rank)
	}
	const tokensOfAFile = 60 // about the least that one in a map takes
	tokens := 0
	d.symbols = d.best(func(files int, added []rankedSymbol) bool {
		for i := 0; i < len(added) && tokens/3 < o.Budget; i++ {
			tokens += estimate(d.line(added[i].ref))
		}
		return files > o.Budget/tokensOfAFile && tokens/3 >= o.Budget
	})
	checked := map[*file]bool{}
	for _, s := range d.pick(o.Budget) {
		if !checked[s.file] {
			checked[s.file] = true
			v.fresh(s.file)
		}
	}
	return d, nil
}

func (d *draft) heading(s rankedSymbol) string {
	return fmt.Sprintf("%s (rank %.2f)\n", strings.ToValidUTF8(strings.ReplaceAll(s.path, "\n", " "), "\uFFFD"), d.rank[s.place]/d.top)
}

func (d *draft) line(s ref) string {
	def := s.def()
	switch {
	case d.Names:
		return "  " + def.Scoped() + "\n"
	case def.Parent >= 0 && def.Scope != "" && def.Kind != syntax.Config: // its signature does not say whose it is
		_, owner := lastTwo(def.Scope)
		return "  " + owner + ": " + def.Signature + "\n"
	}
	return "  " + def.Signature + "\n"
}

// pick returns the best symbols that fit in so many estimated tokens.
func (d *draft) pick(room int) (picked []rankedSymbol) {
	listed, misses := map[*file]bool{}, 0
	for _, s := range d.symbols {
		cost := estimate(d.line(s.ref))
		if !listed[s.file] {
			cost += estimate(d.heading(s))
		}
		if cost <= room {
			picked, listed[s.file], room = append(picked, s), true, room-cost
		} else if misses++; misses == 20 {
			break
		}
	}
	return picked
}

func (d *draft) render(picked []rankedSymbol) Map {
	m := Map{Budget: d.Budget, Total: d.Files}
	slices.SortFunc(picked, func(a, b rankedSymbol) int { return cmp.Or(d.compare(a.place, b.place), a.i-b.i) })
	var b strings.Builder
	if d.Dated && len(picked) > 0 {
		fmt.Fprintf(&b, "Indexed at %s\n", d.At.UTC().Format(time.RFC3339))
	}
	for i, s := range picked {
		if i == 0 || picked[i-1].file != s.file {
			m.Files++
			b.WriteString(d.heading(s))
		}
		b.WriteString(d.line(s.ref))
	}
	m.Map = b.String()
	return m
}

// fit scales the room by how the count compares with the estimate, until the map fits and is nearly full.
func (d *draft) fit(ctx context.Context) Map {
	counted := d.Tokenizer != nil && d.Tokenizer.Counts()
	best := Map{Budget: d.Budget, Total: d.Files, Estimated: !counted}
	for try, room := 0, float64(min(d.Budget, 1<<30)); room >= 1; try++ {
		picked := d.pick(int(room))
		m := d.render(picked)
		if m.Tokens, m.Estimated = estimate(m.Map), true; counted {
			tokens, err := d.Tokenizer.Tokenize(ctx, m.Map, false)
			if err != nil {
				d.Tokenizer = nil
				return d.fit(ctx)
			}
			m.Tokens, m.Estimated = len(tokens), false
		}
		if m.Tokens <= d.Budget {
			if best = m; m.Estimated || try >= 2 || len(picked) == len(d.symbols) || m.Tokens == 0 || m.Tokens >= d.Budget-d.Budget/20 {
				break
			}
		}
		room *= 0.98 * float64(d.Budget) / float64(m.Tokens)
	}
	return best
}

// estimate returns at least the tokens that common tokenizers make of a map's text. A word takes one for every
// few letters, and anything else but a space takes one for each byte.
func estimate(text string) (tokens int) {
	const lettersInAToken = 4
	run := 0
	for i := range len(text) {
		b := text[i]
		lower, upper := 'a' <= b && b <= 'z', 'A' <= b && b <= 'Z'
		switch {
		case lower && run%lettersInAToken != 0:
			run++
		case upper && run%lettersInAToken == 1 && text[i-1] < 'a':
			run = lettersInAToken // capitals go in pairs
		case lower || upper:
			tokens, run = tokens+1, 1
		case b == ' ' && i+1 < len(text) && text[i+1] > '9' && text[i+1] < utf8.RuneSelf:
			run = 0
		default:
			tokens, run = tokens+1, 0
		}
	}
	return tokens
}
