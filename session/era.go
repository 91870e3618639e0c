package session

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"sakur4/fabric"
)

// resetCaches drops all that stands for rows of the store.
func (m *Manager) resetCaches() {
	m.paths, _ = lru.New[pathKey, *step](2048)
	m.marks, _ = lru.New[fabric.Hash, *mark](2048)
	m.shadows, _ = lru.New[fabric.Hash, *shadow](256)
}

// current returns the Manager that serves new turns.
func (m *Manager) current() *Manager { return m }
