package fabric

import (
	"encoding/json/v2"
	"slices"
)

// folded lists the episodes that lie in closed folds, in order.
type folded []EpisodeID

func (f folded) has(id EpisodeID) bool {
	_, found := slices.BinarySearch(f, id)
	return found
}

// folded returns what a search of the project, or for one of its sessions, leaves out. Sessions with the
// same history share its episodes, so one's fold hides nothing in a tree that the other has too.
func (c conn) folded(project, session string) (f folded, err error) {
	var list []byte
	err = c.query(`SELECT episodes FROM traces t WHERE project = ?1 AND (session = ?2
			OR NOT EXISTS (SELECT 1 FROM chats c INDEXED BY chats_by_root WHERE c.root = t.root AND c.project = ?1 AND c.session = ?2))`,
		project, session).each(func() error {
		var ids []EpisodeID
		err := json.Unmarshal(list, &ids)
		f = append(f, ids...)
		return err
	}, &list)
	slices.Sort(f)
	return f, err
}
