package fabric

import (
	"context"
	"encoding/json/v2"
	"errors"
	"math"
	"slices"
	"time"
)

// Choice says what to forget. It needs a session or a time, and takes what matches every field that is set.
type Choice struct {
	Project, Session string
	Before           time.Time
}

// Forgetting is a [Choice] with how to carry it out.
type Forgetting struct {
	Choice
	DryRun bool // only count
	// Redact is given the first part of each plan that stays. It returns a new one, and the numbers of
	// the other parts to drop, which are none unless the plan quotes an episode that is gone.
	Redact func(first string, gone func(EpisodeID) bool) (redacted string, dropped []int, err error)
}

// Forgotten counts what was forgotten.
type Forgotten struct {
	Rows     map[string]int // of each table that lost any
	Spared   int            // episodes that stay because other sessions have them
	Redacted int            // other plans that quoted what is gone
	// SlotFiles may hold forgotten tokens. Each is named by every forget until [Store.DropSlotFile].
	SlotFiles []string
}

var errUnchanged = errors.New("nothing is to change")

// Forget removes what was chosen and all that was derived from it, in one transaction, and begins a new [Era].
// Then it removes the old bytes from the store's files. If that is cut short, the next [Open] finishes it.
func (s *Store) Forget(ctx context.Context, f Forgetting) (Forgotten, error) {
	if f.Session == "" && f.Before.IsZero() {
		return Forgotten{}, errors.New("forget: name a session or a time")
	}
	var e eraser
	err := s.write(ctx, func(c conn) error {
		e = eraser{conn: c, Forgetting: f, before: math.MaxInt64, done: Forgotten{Rows: map[string]int{}}}
		return e.run(ctx)
	})
	if errors.Is(err, errUnchanged) {
		return e.done, nil
	} else if err != nil {
		return Forgotten{}, failed("forget", err)
	}
	return e.done, failed("it is forgotten, but the store's files may hold its bytes until it is next opened", s.scrub(context.WithoutCancel(ctx)))
}

// An eraser is one forget in progress.
type eraser struct {
	conn
	Forgetting
	before int64
	gone   []EpisodeID // sorted
	done   Forgotten
}

// scratch makes the tables that the conditions in [tables] can use.
const scratch = `
	CREATE TEMP TABLE choice (project TEXT, session TEXT, before INTEGER);
	CREATE TEMP TABLE gone (id INTEGER PRIMARY KEY); -- episodes
	CREATE TEMP TABLE lost (project TEXT, session TEXT, root BLOB, PRIMARY KEY (project, session, root)) WITHOUT ROWID; -- chats, wholly or in part
	CREATE TEMP TABLE tainted (name TEXT PRIMARY KEY) WITHOUT ROWID -- slot files`

func (e *eraser) run(ctx context.Context) error {
	steps := []func() error{
		e.choose, e.findEpisodes, e.dropPostings, e.dropSketches, e.redactPlans, e.findSlotFiles,
		e.dropRows, e.mend, e.mendTraces, e.dropWords, e.dropTexts,
	}
	for _, step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := step(); err != nil {
			return err
		}
	}
	if e.DryRun || len(e.done.Rows) == 0 {
		return errUnchanged
	}
	return e.exec(`UPDATE vault SET era = era + 1, unscrubbed = 1; DROP TABLE choice; DROP TABLE gone; DROP TABLE lost; DROP TABLE tainted`)
}

func (e *eraser) choose() error {
	// Nanoseconds span only the years 1678 to 2262, and Sub saturates.
	if !e.Before.IsZero() {
		e.before = int64(e.Before.Sub(time.Unix(0, 0)))
	}
	return errors.Join(
		e.exec(scratch),
		e.exec(`INSERT INTO choice VALUES (?, ?, ?)`, e.Project, e.Session, e.before),
		e.exec(`INSERT INTO lost SELECT project, session, root FROM chats t WHERE `+chosen("first_at")+`
			UNION SELECT project, session, root FROM episodes t WHERE `+chosen("at")))
}

func (e *eraser) isGone(id EpisodeID) bool {
	_, found := slices.BinarySearch(e.gone, id)
	return found
}

// findEpisodes takes the chosen episodes, but hands each one that another session has to that session.
func (e *eraser) findEpisodes() error {
	f, err := e.forest(`SELECT root FROM lost`)
	if err != nil {
		return err
	}
	heirs := map[EpisodeID]visit{}
	for v := range f.firstVisits {
		if v.at >= e.before || e.Session != "" && v.session != e.Session {
			if first, found := heirs[v.episode]; !found || v.at < first.at {
				heirs[v.episode] = v
			}
		}
	}
	ids, err := column[EpisodeID](e.query(`SELECT id FROM episodes t WHERE ` + chosen("at") + ` ORDER BY id`))
	if err != nil {
		return err
	}
	for _, id := range ids {
		heir, spared := heirs[id]
		if !spared {
			e.gone = append(e.gone, id)
			continue
		}
		e.done.Spared++
		if err := e.exec(`UPDATE episodes SET session = ?, at = ? WHERE id = ?`, heir.session, heir.at, id); err != nil {
			return err
		}
	}
	return errors.Join(e.exec(`INSERT INTO gone SELECT value FROM json_each(?)`, jsonInts(e.gone)), e.splice(f))
}

// splice joins the episodes that stay to their nearest ancestor that does. They get new nodes, because a
// node is a hash of the whole history, and so that a client which resends it gets a branch with no holes.
func (e *eraser) splice(f forest) error {
	standIn := map[EpisodeID]EpisodeID{} // for each episode that is gone or follows one
	for _, id := range f.ids {
		parent, moved := standIn[f.places[id].parent]
		if !moved {
			parent = f.places[id].parent
		}
		if e.isGone(id) {
			standIn[id] = parent
		} else if moved {
			standIn[id] = id
			if err := e.exec(`UPDATE episodes SET parent = ?, node = randomblob(16) WHERE id = ?`, parent, id); err != nil {
				return err
			}
		}
	}
	return nil
}

// redactPlans takes what is gone out of the plans that recalled it.
func (e *eraser) redactPlans() error {
	type change struct {
		plan  int64
		first string
		texts []int64
	}
	var changes []change
	var plan int64
	var list []byte
	var first sealed
	err := e.query(`SELECT t.id, texts, body FROM plans t JOIN texts x ON x.id = t.texts ->> 0 WHERE EXISTS (SELECT 1 FROM gone)`).each(func() error {
		redacted, dropped, err := e.Redact(string(first), e.isGone)
		if err != nil || dropped == nil {
			return err
		}
		var texts []int64
		if err := json.Unmarshal(list, &texts); err != nil {
			return err
		}
		kept := change{plan: plan, first: redacted}
		for i, id := range texts {
			if !slices.Contains(dropped, i) {
				kept.texts = append(kept.texts, id)
			}
		}
		changes = append(changes, kept)
		return nil
	}, &plan, &list, &first)
	if err != nil {
		return err
	}
	for _, c := range changes {
		if c.texts[0], err = e.putText(c.first); err != nil {
			return err
		}
		var own bool
		_, err := e.query(`UPDATE plans AS t SET texts = ? WHERE id = ? RETURNING (project, session) IN (SELECT project, session FROM lost)`, jsonInts(c.texts), c.plan).one(&own)
		if err != nil {
			return err
		}
		if !own {
			e.done.Redacted++
		}
		err = e.exec(`INSERT OR IGNORE INTO tainted SELECT name FROM plans p JOIN slot_files f USING (project, session) WHERE p.id = ? AND f.at >= p.at`, c.plan)
		if err != nil {
			return err
		}
	}
	return nil
}

// findSlotFiles adds every file of a session that lost something, since a later one can hold the same tokens.
func (e *eraser) findSlotFiles() (err error) {
	err = e.exec(`INSERT OR IGNORE INTO tainted SELECT name FROM slot_files t WHERE ` + chosen("at") + ` OR t.session = '' OR ` + ofLostSession)
	if err == nil {
		e.done.SlotFiles, err = column[string](e.query(`SELECT name FROM tainted`))
	}
	return err
}

func (e *eraser) dropRows() error {
	for _, t := range tables {
		if t.forgotten != "" {
			if err := e.drop(t.name, t.forgotten); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *eraser) drop(table, condition string, args ...any) error {
	if err := e.exec(`DELETE FROM `+table+` AS t WHERE `+condition, args...); err != nil {
		return failed(table, err)
	}
	var n int
	_, err := e.query(`SELECT changes()`).one(&n)
	if n > 0 {
		e.done.Rows[table] += n
	}
	return err
}

// mend updates the rows that stay and refer to some that went.
func (e *eraser) mend() error {
	return e.exec(`
		INSERT OR IGNORE INTO slot_files SELECT name, '', '', 0, 0 FROM tainted; -- nobody's, until they are removed
		UPDATE turns SET leaf = iif(leaf IN gone, 0, leaf), reply = iif(reply IN gone, 0, reply) WHERE leaf IN gone OR reply IN gone;
		UPDATE turns SET plan = 0 WHERE plan != 0 AND plan NOT IN (SELECT id FROM plans);
		UPDATE chats AS t SET head = iif(head IN gone, 0, head),
			first_at = coalesce((SELECT min(at) FROM episodes e WHERE e.root = t.root AND e.session = t.session), last_at),
			turns = (SELECT count(*) FROM turns u JOIN episodes e ON e.id = u.leaf WHERE u.session = t.session AND e.root = t.root)
		WHERE ` + ofLostChat)
}

// mendTraces moves the closed folds of committed episodes to where those now stand. A proxied chat needs
// none of this, since its client sends the history as it was.
func (e *eraser) mendTraces() error {
	type trace struct {
		fold FoldID
		last EpisodeID
	}
	var t trace
	traces, err := collect(e.query(`SELECT fold, episodes ->> '$[#-1]' FROM traces t WHERE committed AND `+ofLostChat), &t, &t.fold, &t.last)
	if err != nil {
		return err
	}
	for _, t := range traces {
		branch, err := e.branch(t.last)
		if err != nil {
			return err
		}
		err = e.exec(`UPDATE traces SET start = ?1 - json_array_length(episodes), depth = ?1 - 1,
			node = coalesce((SELECT node FROM episodes WHERE id = ?2), node) WHERE fold = ?3 AND committed`, len(branch), t.last, t.fold)
		if err != nil {
			return err
		}
	}
	return nil
}
