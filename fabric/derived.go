package fabric

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// The steps of a forget for the tables whose rows many episodes share.

// dropTexts removes every text that no row refers to, such as that of a pin removed long ago.
func (e *eraser) dropTexts() error {
	if e.Session != "" && len(e.done.Rows) == 0 { // a mistyped name changes nothing
		return nil
	}
	var uses []string
	for _, t := range tables {
		for _, name := range t.texts {
			uses = append(uses, fmt.Sprintf(`SELECT %q FROM %s WHERE %[1]q NOTNULL`, name, t.name))
		}
		for _, name := range t.textLists {
			uses = append(uses, fmt.Sprintf(`SELECT j.value FROM %s u, json_each(u.%q) j`, t.name, name))
		}
	}
	return e.drop("texts", `t.id NOT IN (`+strings.Join(uses, " UNION ALL ")+`)`)
}

func (e *eraser) dropPostings() error {
	segments, err := e.segments()
	if err != nil {
		return err
	}
	for _, g := range segments {
		if later := above(e.gone, g.after); len(later) == 0 || later[0] > g.upto {
			continue
		}
		err := e.rewriteSegment(g, func(entries []entry) ([]entry, error) { return e.keptEntries(g, entries) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *eraser) keptEntries(g segment, entries []entry) (kept []entry, err error) {
	var project string
	var last EpisodeID
	var passages int32
	counts := map[termKey]bool{}
	err = e.query(`SELECT project, coalesce(max(id) FILTER (WHERE id NOT IN gone), 0), coalesce(sum(passages) FILTER (WHERE id NOT IN gone), 0)
		FROM episodes WHERE id > ? AND id <= ? GROUP BY project`, g.after, g.upto).each(func() error {
		key := e.codec.term(project, countTerm)
		if counts[key] = true; passages > 0 {
			var l list
			l.add(posting{passageOf(last, 0), passages})
			kept = append(kept, entry{key, l.data})
		}
		return nil
	}, &project, &last, &passages)

	gone := make([]bool, g.upto-g.after+1)
	for _, id := range above(e.gone, g.after) {
		if id <= g.upto {
			gone[id-g.after] = true
		}
	}
	var postings []posting
	for _, old := range entries {
		postings = appendPostings(postings[:0], old.data)
		l := list{data: old.data[:0]}
		for _, p := range postings {
			if !gone[p.passage.episode()-g.after] {
				l.add(p)
			}
		}
		if len(l.data) > 0 && !counts[old.key] {
			kept = append(kept, entry{old.key, l.data})
		}
	}
	return kept, err
}

func (e *eraser) dropSketches() error {
	ids, err := column[int64](e.query(`SELECT id FROM sketches WHERE project IN (SELECT project FROM lost)`))
	if err != nil {
		return err
	}
	for _, id := range ids {
		var block, probe, kept sealed
		if _, err := e.query(`SELECT block, probe FROM sketches s JOIN models m ON m.id = s.model WHERE s.id = ?`, id).one(&block, &probe); err != nil {
			return err
		}
		for record := range slices.Chunk(block, 8+len(appendSketch(nil, vector(probe)))) {
			if !e.isGone(passageID(binary.LittleEndian.Uint64(record)).episode()) {
				kept = append(kept, record...)
			}
		}
		if len(kept) == 0 {
			err = e.drop("sketches", `id = ?`, id)
		} else if len(kept) < len(block) {
			err = e.exec(`UPDATE sketches SET block = ? WHERE id = ?`, kept, id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropWords removes the words that no remaining episode says. A word's row does not tell who said it.
func (e *eraser) dropWords() error {
	keys, err := column[int64](e.query(`SELECT key FROM words WHERE EXISTS (SELECT 1 FROM gone)`))
	if err != nil || len(keys) == 0 {
		return err
	}
	ids, err := column[EpisodeID](e.query(`SELECT id FROM episodes WHERE NOT output AND role != 'tool'`))
	if err != nil {
		return err
	}
	said := make(map[int64]bool, len(keys))
	for batch := range slices.Chunk(ids, 1024) {
		err := e.episodes(batch, false, func(episode Episode, project string) {
			for _, text := range episode.passages() {
				for _, word := range contentWords(text) {
					said[e.wordKey(project, word)] = true
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return e.drop("words", `key IN (SELECT value FROM json_each(?))`, jsonInts(slices.DeleteFunc(keys, func(key int64) bool { return said[key] })))
}
