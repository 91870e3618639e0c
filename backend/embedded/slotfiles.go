package embedded

import (
	"slices"
	"strconv"
	"strings"
)

func (s *Server) slotAction(c *call) (any, error) {
	if !s.config.SlotFiles {
		return nil, errNoFiles
	}
	id, err := strconv.Atoi(c.PathValue("id"))
	if err != nil || id < 0 {
		return nil, invalid("Invalid slot ID")
	}
	action, name := c.URL.Query().Get("action"), c.body.Get("filename").Str
	switch {
	case !slices.Contains([]string{"save", "restore", "erase"}, action):
		return nil, invalid("Invalid action")
	case action != "erase" && !isBareName(name):
		return nil, invalid("Invalid filename")
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	sl, err := s.await(c.Context(), func() *slot { return s.slotAt(id) })
	if err != nil {
		return nil, err
	}
	switch action {
	case "save":
		s.files[name] = sl.save()
		return object{"id_slot": id, "filename": name, "n_saved": len(sl.tokens)}, nil
	case "restore":
		err := s.restore(sl, name)
		return object{"id_slot": id, "filename": name, "n_restored": len(sl.tokens)}, err
	default:
		erased := len(sl.tokens)
		sl.clear()
		return object{"id_slot": id, "n_erased": erased}, nil
	}
}

// restore loses the slot's prompt even when it fails.
func (s *Server) restore(sl *slot, name string) error {
	file, ok := s.files[name]
	if s.config.Rules == B9222 {
		file.checkpoints = sl.checkpoints // its files have none, and the slot's stay, whoever took them
		sl.tokens = nil                   // if the file is missing, their cells stay taken until the slot's next use
	} else {
		sl.clear()
	}
	if !ok || !sl.load(file) {
		return invalid("Unable to restore slot: no such file, or no room for it")
	}
	return nil
}

func isBareName(name string) bool {
	return name != "" && name != "." && len(name) <= 255 && !strings.Contains(name, "..") && !strings.ContainsAny(name, `/\:*?"<>|`)
}
