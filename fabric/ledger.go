package fabric

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"sakur4/ledger"
)

// text returns what an episode says, without its calls.
func (e Episode) text() string {
	var texts []string
	for _, part := range e.Parts {
		if part.Kind == PartText {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (e Episode) facts() ledger.Facts {
	if !e.isOutput() || isRecall(e.Tool) {
		return nil
	}
	return ledger.Parse(e.text())
}

// isRecall recognises our own search under the names that hosts give it. Its calls and results are not
// searched: a call would be its own best hit, and a result an echo that never goes stale.
func isRecall(tool string) bool {
	return strings.HasSuffix(tool, "memory.recall") || strings.HasSuffix(tool, "memory_recall") || strings.HasSuffix(tool, "sakur4_recall")
}

// enter notes a new episode in the ledger, if it is a tool's output that has facts or shows a file.
func (c conn) enter(project string, e Episode) error {
	if !e.isOutput() {
		return nil
	}
	if facts := e.facts(); len(facts) > 0 {
		if err := c.exec(`INSERT INTO ledger VALUES (?, ?, ?)`, e.ID, project, len(facts)); err != nil {
			return err
		}
	}
	if !ledger.MayRead(e.Tool) || e.Role == "tool" && e.CallID == "" {
		return nil
	}
	call, read, err := c.readBehind(e)
	if err != nil || call == 0 {
		return err
	}
	return c.putReading(project, e, call, read)
}

// mostResults bounds the walk from a result back to its call, past the results of the calls beside it.
const mostResults = 64

// readBehind returns the episode that asked for an output, or 0 if that did not ask to see a file.
func (c conn) readBehind(e Episode) (call EpisodeID, read ledger.Read, err error) {
	kind := PartCall
	if e.CallID == "" {
		kind = PartText
	}
	var role string
	var name, body sealed
	var reads bool
	parent := e.Parent
	for range mostResults {
		call, role = parent, ""
		// SQLite plans a statement anew for each value of a bare parameter that it filters or limits by.
		err = c.query(`SELECT e.parent, e.role, coalesce(p.label, e.label), coalesce(t.body, e.label) FROM episodes e
			LEFT JOIN parts p ON p.episode = e.id AND p.kind = +? AND e.role = 'assistant'
			LEFT JOIN texts t ON t.id = p.text WHERE e.id = ?`, kind, call).each(func() error {
			switch tool, id := splitLabel(name); {
			case role != "assistant" || id != e.CallID:
			case kind == PartCall:
				read, reads = ledger.ReadBy(tool, string(body))
			default:
				read, reads = ledger.ReadAfter(string(body))
			}
			return nil
		}, &parent, &role, &name, &body)
		if err != nil || role != "tool" || kind == PartText {
			break
		}
	}
	if !reads {
		call = 0
	}
	return call, read, err
}

func fileName(project, file string) Hash { return Sum([]byte(project), []byte(path.Base(file))) }

func (c conn) putReading(project string, e Episode, call EpisodeID, read ledger.Read) error {
	shown, ok := read.Showed(e.text())
	if !ok {
		return nil
	}
	extent := fmt.Sprint(read.From, read.Lines)
	contents := Sum(fmt.Append(nil, extent, shown.Missing), []byte(shown.Body))
	return c.exec(`INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?, ?, ?, ?)`,
		e.ID, call, project, fileName(project, read.Path), Sum([]byte(read.Path)), contents, label(read.Path, extent))
}

// A reading is a row of that table.
type reading struct {
	episode, call EpisodeID
	contents      Hash
	label         sealed
}

const readingColumns = `r.episode, r.call, r.contents, r.label`

func collectReadings(q query) ([]reading, error) {
	var r reading
	return collect(q, &r, &r.episode, &r.call, &r.contents, &r.label)
}

func (r reading) read() (read ledger.Read) {
	var extent string
	read.Path, extent = splitLabel(r.label)
	_, _ = fmt.Sscan(extent, &read.From, &read.Lines) // as putReading wrote them
	return read
}

// readings returns those of episodes that show a file.
func (c conn) readings(episodes []EpisodeID) (map[EpisodeID]reading, error) {
	rows, err := collectReadings(c.query(`SELECT `+readingColumns+` FROM json_each(?) j CROSS JOIN readings r ON r.episode = j.value`, jsonInts(episodes)))
	readings := make(map[EpisodeID]reading, len(rows))
	for _, r := range rows {
		readings[r.episode] = r
	}
	return readings, err
}

// showing returns the latest episodes that show the query's file, latest first.
func (c conn) showing(q Query) ([]EpisodeID, error) {
	const most = 64
	wanted := ledger.WholeFile(q.File).Path
	rows, err := collectReadings(c.query(`SELECT `+readingColumns+` FROM readings r WHERE name = ?`, fileName(q.Project, wanted)))
	if err != nil {
		return nil, err
	}
	var episodes []EpisodeID
	for _, r := range rows {
		// One of the two may be absolute and the other not.
		if file, _ := splitLabel(r.label); strings.HasSuffix("/"+file, "/"+wanted) || path.IsAbs(wanted) && strings.HasSuffix(wanted, "/"+file) {
			episodes = append(episodes, r.episode)
		}
	}
	slices.SortFunc(episodes, func(a, b EpisodeID) int { return cmp.Compare(b, a) })
	episodes, err = c.readable(q.tenants(), episodes)
	return episodes[:min(len(episodes), most)], err
}

// episode returns an episode's searchable parts.
func (c conn) episode(id EpisodeID) (found Episode, err error) {
	err = c.episodes([]EpisodeID{id}, false, func(e Episode, _ string) { found = e })
	return found, err
}
