// Package atlas answers a person or an agent that asks the memory outright: recall with facts, summaries and
// code symbols among its hits, and the list of what has gone stale. The proxy's own recall is package recall.
package atlas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"sakur4/fabric"
)

// Report is the answer to a query.
type Report struct {
	Query   string   `json:"query"`
	Project string   `json:"project_id"`
	Results []Result `json:"results"`
	// StaleFlags has the ids of the stale results.
	StaleFlags []string `json:"stale_flags"`
	// Backends names the retrievers that found the results.
	Backends []string `json:"backends"`
	Notes    []string `json:"notes"`
	Rendered string   `json:"rendered"`
}

// Result is a hit.
type Result struct {
	Kind       fabric.HitKind `json:"kind"`
	ID         string         `json:"id"`
	Score      float64        `json:"score"`
	Retrievers []string       `json:"retrievers"`
	Stale      bool           `json:"stale"`
	Current    *string        `json:"current_value"`
	Text       string         `json:"text"`
	Tokens     int            `json:"token_cost"`
	Reasons    []string       `json:"reasons"`

	File string `json:"file_path,omitzero"`
	// A code symbol has none of these.
	Episode string    `json:"episode_id,omitzero"`
	Role    string    `json:"role,omitzero"`
	Tool    string    `json:"tool_name,omitzero"`
	Session string    `json:"session_id,omitzero"`
	At      time.Time `json:"created_at,omitzero"`
}

const (
	defaultResults, mostResults = 8, 100
	// staleOdds multiplies the odds of a stale hit. A score is their logarithm.
	staleOdds = 0.35
	// spareHits are read beyond the limit, to take the places of stale ones.
	spareHits = 2
)

// Recall searches a project. tokens measures a text; if it is nil, sizes are estimates.
func Recall(ctx context.Context, store *fabric.Store, q fabric.Query, tokens func(string) int) (Report, error) {
	limit := cmp.Or(q.Limit, defaultResults)
	if limit < 1 || limit > mostResults {
		return Report{}, fmt.Errorf("k must be from 1 to %d", mostResults)
	}
	if strings.TrimSpace(q.Text) == "" {
		return Report{}, errors.New("the query is empty")
	}
	q.Limit, q.File = limit+spareHits, strings.TrimSpace(q.File)
	report := Report{Query: q.Text, Project: q.Project}
	if err := report.addEpisodes(ctx, store, q); err != nil {
		return Report{}, err
	}
	if err := report.addSymbols(ctx, store, q); err != nil {
		report.Notes = append(report.Notes, "the code index was left out: "+err.Error())
	}
	if err := report.noteUnknownSession(ctx, store, q); err != nil {
		return Report{}, err
	}
	slices.SortStableFunc(report.Results, func(a, b Result) int { return cmp.Compare(b.Score, a.Score) })
	report.Results = report.Results[:min(len(report.Results), limit)]
	if tokens == nil {
		tokens = func(text string) int { return (len(text) + 2) / 3 }
	}
	for i := range report.Results {
		r := &report.Results[i]
		r.Tokens, r.Score = tokens(r.Text), math.Round(r.Score*1000)/1000
		if report.Backends = append(report.Backends, r.Retrievers...); r.Stale {
			r.Tokens += tokens(*r.Current)
			report.StaleFlags = append(report.StaleFlags, r.ID)
		}
	}
	slices.Sort(report.Backends)
	report.Backends, report.Rendered = slices.Compact(report.Backends), report.render()
	return report, nil
}

func (report *Report) addEpisodes(ctx context.Context, store *fabric.Store, q fabric.Query) error {
	found, err := store.Search(ctx, q)
	if err != nil {
		return err
	}
	if found.Degraded != nil {
		report.Notes = append(report.Notes, "searched by keywords alone: "+found.Degraded.Error())
	}
	derived, err := store.Derive(ctx, found, fabric.FactHit, fabric.SummaryHit)
	if err != nil {
		return err
	}
	hits := slices.Concat(found.Hits, derived)
	slices.SortStableFunc(hits, func(a, b fabric.Hit) int { return cmp.Compare(b.Score, a.Score) })
	hits = hits[:min(len(hits), q.Limit)]
	if err := store.Revise(ctx, found, hits); err != nil {
		return err
	}
	for _, h := range hits {
		r := Result{
			Kind: h.Kind, ID: h.ID(), Score: h.Score, Retrievers: h.Retrievers, Text: h.Text, Reasons: reasons(h.Coverage, h.Standout),
			File: h.File, Episode: h.Episode.String(), Role: h.Role, Tool: h.Tool, Session: h.Session, At: h.At,
		}
		if h.Stale != nil {
			r.File = h.Stale.File
			r.outdate(explain(*h.Stale), h.Stale.Now())
		}
		report.Results = append(report.Results, r)
	}
	return nil
}

// noteUnknownSession tells a mistyped name from a search that found nothing. It is no error, since a harness
// recalls in a new session before it has stored anything.
func (report *Report) noteUnknownSession(ctx context.Context, store *fabric.Store, q fabric.Query) error {
	if q.Session == "" || slices.ContainsFunc(report.Results, func(r Result) bool { return r.Episode != "" }) {
		return nil
	}
	names, err := store.SessionNames(ctx, q.Project, q.Tenants)
	if err == nil && !slices.Contains(names, q.Session) {
		const mostListed = 10
		report.Notes = append(report.Notes, fmt.Sprintf("session %q has no episodes; the latest sessions of this project are: %s",
			q.Session, cmp.Or(strings.Join(names[:min(len(names), mostListed)], ", "), "none")))
	}
	return err
}

func reasons(coverage float64, near bool) (reasons []string) {
	if coverage > 0 {
		reasons = append(reasons, fmt.Sprintf("has %.0f%% of the query's terms, by weight", 100*coverage))
	}
	if near {
		reasons = append(reasons, "is near the query in meaning")
	}
	return reasons
}

func (r *Result) outdate(why, current string) {
	r.Stale, r.Current, r.Score, r.Reasons = true, &current, r.Score+math.Log(staleOdds), append(r.Reasons, why)
}

func explain(r fabric.Revision) string {
	switch r.Cause {
	case fabric.Corrected:
		return "corrected by " + r.By.String()
	case fabric.Deleted:
		return fmt.Sprintf("%s was gone when %s read it", r.File, r.By)
	default:
		return fmt.Sprintf("%s had other contents when %s read it", r.File, r.By)
	}
}

// render indents all recorded text, so that none of it can pass for a heading.
func (report *Report) render() string {
	var b strings.Builder
	indent := strings.NewReplacer("\r\n", "\n   ", "\n", "\n   ", "\r", "\n   ")
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for i, r := range report.Results {
		heading := fmt.Sprintf("%d. [%s] score %.3f", i+1, r.Kind, r.Score)
		if r.Stale {
			heading += " STALE"
		}
		heading += fmt.Sprintf(" (%s) %s", strings.Join(r.Retrievers, ", "), r.ID)
		if r.File != "" {
			heading += " of " + r.File
		}
		if r.Episode != "" {
			heading += fmt.Sprintf(", %s %s in %s, %s", r.Role, r.Tool, r.Session, r.At.Local().Format("2006-01-02 15:04"))
		}
		fmt.Fprintf(&b, "%s\n   %s\n", oneLine(heading), indent.Replace(strings.TrimSpace(r.Text)))
		if r.Stale {
			fmt.Fprintf(&b, "  current value (%s):\n   %s\n", oneLine(r.Reasons[len(r.Reasons)-1]), indent.Replace(*r.Current))
		}
	}
	if len(report.Results) == 0 {
		fmt.Fprintf(&b, "nothing found in project %s\n", report.Project)
	}
	return b.String()
}
