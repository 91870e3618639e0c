package access

import "unicode/utf8"

// The headers in which a caller names its session and project.
const (
	SessionHeader = "X-Sakur4-Session"
	ProjectHeader = "X-Sakur4-Project"
)

// LongestName bounds a session's or project's name, in bytes.
const LongestName = 256

// ValidName reports whether a session or a project may have this name.
func ValidName(name string) bool { return len(name) <= LongestName && utf8.ValidString(name) }
