package fabric

import (
	"cmp"
	"slices"
)

// A link is an episode as ranking sees it, without its text.
type link struct {
	id, parent EpisodeID
	passages   int
	at         int64 // Unix seconds
	tool       bool
	index      int // in Reach.Path, or -1
}

func byID(a, b link) int { return cmp.Compare(a.id, b.id) }

// A strand is consecutive episodes of one chat.
type strand []link

// links returns the episodes that a FROM clause calls e, in its order. They come as a few strings of numbers,
// because handing over a row costs several times as much as finding it.
func (c conn) links(from string, args ...any) ([]link, error) {
	var count int
	var ids, parents, packed string
	_, err := c.query(`SELECT count(*), coalesce(group_concat(e.id), ''), coalesce(group_concat(e.parent), ''),
		coalesce(group_concat((max(e.at / 1000000000, 0) << 24) | (e.passages << 1) | (e.role = 'tool')), '') FROM `+from, args...).
		one(&count, &ids, &parents, &packed)
	next := func(list *string) (n int64) {
		i := 0
		for ; i < len(*list) && (*list)[i] != ','; i++ {
			n = 10*n + int64((*list)[i]-'0')
		}
		*list = (*list)[min(i+1, len(*list)):]
		return n
	}
	links := make([]link, count)
	for i := range links {
		rest := next(&packed)
		links[i] = link{EpisodeID(next(&ids)), EpisodeID(next(&parents)), int(rest & (1<<24 - 1) >> 1), rest >> 24, rest&1 == 1, -1}
	}
	return links, err
}

// branches returns the episodes that lead to heads. What two branches share is in one strand only.
func (c conn) branches(heads []EpisodeID) (strands []strand, err error) {
	if len(heads) == 0 {
		return nil, nil
	}
	trees, err := c.links(`(SELECT root, max(parent) AS parent FROM episodes WHERE id IN (SELECT value FROM json_each(?)) GROUP BY root) h
		CROSS JOIN episodes e ON e.root = h.root AND e.parent <= h.parent`, jsonInts(heads))
	slices.SortFunc(trees, byID)
	taken := make([]bool, len(trees))
	for _, wanted := range slices.Sorted(slices.Values(heads)) {
		var s strand
		for i := len(trees) - 1; i >= 0 && trees[i].id >= wanted && wanted != 0; i-- {
			if trees[i].id == wanted && !taken[i] {
				s, taken[i], wanted = append(s, trees[i]), true, trees[i].parent
			}
		}
		slices.Reverse(s)
		strands = append(strands, s)
	}
	return strands, err
}

// surroundings returns seeds with the two episodes before and after each.
func (c conn) surroundings(seeds []EpisodeID) ([]strand, error) {
	links, err := c.links(`episodes e WHERE e.id IN (WITH
		seeds AS (SELECT root, parent, id FROM episodes WHERE id IN (SELECT value FROM json_each(?))),
		children AS (SELECT e.root, e.id FROM seeds s CROSS JOIN episodes e ON e.root = s.root AND e.parent = s.id)
		SELECT id FROM seeds UNION ALL SELECT parent FROM seeds UNION ALL SELECT id FROM children
		UNION ALL SELECT e.parent FROM seeds s CROSS JOIN episodes e ON e.id = s.parent
		UNION ALL SELECT e.id FROM children c CROSS JOIN episodes e ON e.root = c.root AND e.parent = c.id)`, jsonInts(seeds))
	return chain(links), err
}

// chain strings links together by their parents. Where a chat forks, a new strand starts.
func chain(links []link) (strands []strand) {
	slices.SortFunc(links, byID)
	ends := map[EpisodeID]int{}
	for _, l := range links {
		i, continues := ends[l.parent]
		if !continues {
			i, strands = len(strands), append(strands, nil)
		}
		delete(ends, l.parent)
		ends[l.id], strands[i] = i, append(strands[i], l)
	}
	return strands
}
