package fabric

import (
	"slices"
	"strconv"
)

// A table says how each of its columns is stored, and which of its rows are forgotten. [Encrypt] and
// [Store.Forget] work from this alone, and a test holds it to the schema.
type table struct {
	name string

	clear     columns // stay readable in an encrypted store
	sealed    columns
	hidden    columns
	terms     columns // hold a termKey
	texts     columns // hold the id of a text
	textLists columns // hold a JSON array of such ids

	// forgotten is the condition under which a row t goes; see [scratch] for what it can use.
	// A table that has none says why in kept.
	forgotten, kept string
}

type columns = []string

func (t table) columns() columns {
	return slices.Concat(t.clear, t.sealed, t.hidden, t.terms, t.texts, t.textLists)
}

// chosen is the condition that a row t belongs to what the user asked to forget, going by the time in a column.
func chosen(at string) string {
	return `EXISTS (SELECT 1 FROM choice c WHERE c.project IN ('', t.project) AND c.session IN ('', t.session) AND t.` + at + ` < c.before)`
}

const (
	ofGoneEpisode = `t.episode IN gone`
	ofLostChat    = `(t.project, t.session, t.root) IN lost`
	ofLostSession = `(t.project, t.session) IN (SELECT project, session FROM lost)`
)

// tables is in the order in which rows are forgotten, so a condition sees what is left of the tables before it.
var tables = []table{
	{
		name: "episodes", hidden: columns{"node", "version", "root"}, sealed: columns{"label"},
		clear:     columns{"id", "parent", "depth", "project", "session", "role", "output", "aborted", "at", "size", "passages"},
		forgotten: `t.id IN gone`,
	},
	{
		name: "parts", clear: columns{"episode", "ordinal", "kind"}, sealed: columns{"label"}, texts: columns{"text"},
		forgotten: ofGoneEpisode,
	},
	{
		name: "turns", hidden: columns{"tenant"}, sealed: columns{"receipt"}, textLists: columns{"head"},
		clear:     columns{"id", "project", "session", "at", "leaf", "reply", "plan"},
		forgotten: chosen("at"),
	},
	{
		name: "chats", hidden: columns{"tenant", "root"},
		clear:     columns{"project", "session", "committed", "head", "turns", "first_at", "last_at"},
		forgotten: chosen("last_at"),
	},
	{
		name: "anchors", clear: columns{"id", "project", "session", "kind", "pinned_by", "at"}, texts: columns{"text"},
		// A pin is a standing rule, so it goes only with the last chat that it reaches.
		forgotten: `t.session != '' AND (t.session IN (SELECT session FROM choice)
				OR EXISTS (SELECT 1 FROM lost l WHERE l.session = t.session AND t.project IN ('', l.project)))
			AND EXISTS (SELECT 1 FROM choice c WHERE (c.project IN ('', t.project) OR t.project = '') AND t.at < c.before)
			AND NOT EXISTS (SELECT 1 FROM chats c WHERE c.session = t.session AND t.project IN ('', c.project))`,
	},
	{
		name: "folds", hidden: columns{"tenant"}, sealed: columns{"label", "summary"},
		clear:     columns{"id", "project", "session", "after_episode", "after_turn", "tokens_at_open", "tokens_reclaimed", "opened_at", "closed_at"},
		forgotten: chosen("opened_at") + ` OR t.id IN (SELECT fold FROM traces t WHERE ` + ofLostChat + `) AND t.opened_at < (SELECT before FROM choice)`,
	},
	{
		name: "traces", clear: columns{"fold", "committed", "project", "session", "start", "depth", "episodes"}, hidden: columns{"tenant", "root", "node"},
		forgotten: `t.fold NOT IN (SELECT id FROM folds)`,
	},
	{
		name: "applied", clear: columns{"project", "session", "depth", "plan"}, hidden: columns{"root", "node"},
		forgotten: ofLostChat,
	},
	{
		name: "plans", clear: columns{"id", "project", "session", "at"}, hidden: columns{"tenant"}, textLists: columns{"texts"},
		// Digests quote their chat, and a plan does not say which that is. So it stays only if a whole chat uses it.
		forgotten: `(` + ofLostSession + ` OR ` + chosen("at") + `) AND t.id NOT IN (SELECT plan FROM applied UNION ALL
			SELECT u.plan FROM turns u JOIN episodes e ON e.id = u.leaf WHERE (u.project, u.session, e.root) NOT IN lost)`,
	},
	{
		name: "marks", clear: columns{"project", "session", "plan"}, hidden: columns{"key"}, sealed: columns{"state"},
		forgotten: `t.plan NOT IN (SELECT id FROM plans) AND (t.plan != 0 OR ` + ofLostSession + `)`,
	},
	{
		name: "slot_files", clear: columns{"name", "project", "session", "at", "restored_at"},
		forgotten: `t.name IN tainted AND t.session != ''`,
	},
	{name: "ledger", clear: columns{"episode", "project", "facts"}, forgotten: ofGoneEpisode},
	{
		name: "readings", clear: columns{"episode", "call", "project"}, hidden: columns{"name", "file", "contents"}, sealed: columns{"label"},
		forgotten: ofGoneEpisode,
	},
	{name: "corrections", clear: columns{"corrects", "episode"}, forgotten: ofGoneEpisode + ` OR t.corrects IN gone`},
	{
		name: "summaries", clear: columns{"id", "project", "episode", "at"}, hidden: columns{"symbol", "source"}, sealed: columns{"body"},
		forgotten: ofGoneEpisode,
	},
	{name: "usages", clear: columns{"id", "project", "session", "at"}, sealed: columns{"record"}, forgotten: chosen("at")},
	{name: "settings", clear: columns{"key"}, sealed: columns{"value"}, forgotten: `t.key = '` + SizesSetting + `' AND EXISTS (SELECT 1 FROM gone)`},
	{
		name: "vectors", clear: columns{"model", "passage"}, sealed: columns{"vector"},
		forgotten: `t.rowid IN (SELECT v.rowid FROM models m, gone g CROSS JOIN vectors v ON v.model = m.id
			AND v.passage BETWEEN g.id << ` + strconv.Itoa(passageBits) + ` AND ((g.id + 1) << ` + strconv.Itoa(passageBits) + `) - 1)`,
	},

	{name: "texts", clear: columns{"id"}, hidden: columns{"hash"}, sealed: columns{"body"}, kept: "while a row refers to it; see dropTexts"},
	{name: "segments", clear: columns{"id", "after", "upto", "size", "bits"}, kept: "rewritten by dropPostings"},
	{name: "buckets", clear: columns{"id"}, sealed: columns{"lists"}, kept: "rewritten by dropPostings"},
	{name: "sketches", clear: columns{"id", "model", "project"}, sealed: columns{"block"}, kept: "rewritten by dropSketches"},
	{name: "words", clear: columns{"id", "model", "pending"}, terms: columns{"key"}, sealed: columns{"value"}, kept: "while an episode has it; see dropWords"},
	{name: "models", clear: columns{"id", "name"}, sealed: columns{"probe"}, kept: "nothing of a chat"},
	{name: "code_pages", clear: columns{"project", "page"}, sealed: columns{"body"}, kept: "made from files, not from chats"},
	{name: "vault", clear: columns{"id", "salt", "proof", "era", "unscrubbed"}, kept: "nothing of a chat"},
}
