package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

func printTable(w io.Writer, o options, results []result) {
	fmt.Fprintf(w, "%s\n\n", o.describe())
	header := []string{"Model", "Policy", "Rework", "Total", "Worst", "Cuts", "Names lost", "Edits lost", "Rule lost", "Ask lost", "Faults"}
	timed := slices.ContainsFunc(o.models, isFile)
	if timed {
		header = append(header, "First token", "On cuts")
	}
	fmt.Fprintf(w, "| %s |\n|---|---|%s\n", strings.Join(header, " | "), strings.Repeat("--:|", len(header)-2))

	var notes []string
	for _, r := range results {
		s, model := r.pooled(), filepath.Base(r.model)
		cells := []string{
			model, r.contender, s.rework.format("%.3f", 1), s.total.format("%.2f", 1), strconv.Itoa(s.worst), strconv.Itoa(s.cutSeconds.whole),
			s.namesLost.percent(), s.editsLost.percent(), s.ruleLost.percent(), s.askLost.percent(), strconv.Itoa(s.faults),
		}
		if isFile(r.model) {
			cells = append(cells, s.seconds.format("%.2f s", 1), s.cutSeconds.format("%.2f s", 1))
		} else if timed {
			cells = append(cells, none, none)
		}
		fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
		if s.cancelled > 0 {
			notes = append(notes, fmt.Sprintf("\nOn %s, %s cancelled %d requests, whose prefill is not counted.\n", model, r.contender, s.cancelled))
		}
	}
	fmt.Fprint(w, strings.Join(notes, ""))
}

const none = "n/a"

func (r *ratio) format(verb string, scale float64) string {
	if r.whole == 0 {
		return none
	}
	return fmt.Sprintf(verb, scale*r.share())
}

func (r *ratio) percent() string { return r.format("%.1f%%", 100) }

// describe names the setting, so that a table cannot be pasted without it.
func (o options) describe() string {
	var chats []string
	for _, c := range o.conversations {
		chats = append(chats, fmt.Sprintf("%s (%d turns)", c.Name, len(c.Batches)))
	}
	parts := []string{o.serverName(), o.dialect.Route, fmt.Sprintf("window %d", o.window), "pauses: " + o.pause}
	if o.slotFiles {
		parts = append(parts, "slot files")
	}
	if o.serverFlags != "" {
		parts = append(parts, "server flags `"+o.serverFlags+"`")
	}
	if o.proxyFlags != "" {
		parts = append(parts, "proxy flags `"+o.proxyFlags+"`")
	}
	return strings.Join(parts, ", ") + ". Conversations: " + strings.Join(chats, ", ") + "."
}

func (o options) serverName() string {
	if o.simulate {
		return "Simulated server"
	}
	return "llama-server"
}
