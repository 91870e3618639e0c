package access

import (
	"fmt"
	"unicode/utf8"
)

// The headers in which a caller names its session and project.
const (
	SessionHeader = "X-Sakur4-Session"
	ProjectHeader = "X-Sakur4-Project"
)

// LongestName bounds a session's or project's name, in bytes.
const LongestName = 256

// ValidName reports whether a session or a project may have this name.
func ValidName(name string) bool { return len(name) <= LongestName && utf8.ValidString(name) }

// CheckName returns an error that names the field, unless its value is a valid name.
func CheckName(field, name string) error {
	if !ValidName(name) {
		return fmt.Errorf("%s must be UTF-8, and at most %d bytes", field, LongestName)
	}
	return nil
}
