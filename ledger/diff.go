package ledger

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"sakur4/internal/lazy"
)

const noFile = "/dev/null"

var hunkHeader = lazy.MustCompile(`^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@`)

// A patch is what a unified diff does to one file.
type patch struct {
	from, to              string
	added, removed, hunks int
}

// diff takes a unified diff, after whatever precedes it, such as a commit's message.
func (s *sheet) diff(text string) bool {
	if !strings.Contains(text, "\n+++ ") {
		return false
	}
	var patches []patch
	var from string
	var before, after int // the lines that the hunk still has; they may look like headers
	for line := range strings.Lines(text) {
		last := len(patches) - 1
		switch {
		case (before > 0 || after > 0) && strings.IndexByte("+- \r\n\\", line[0]) >= 0:
			switch line[0] {
			case '+':
				patches[last].added, after = patches[last].added+1, after-1
			case '-':
				patches[last].removed, before = patches[last].removed+1, before-1
			case '\\':
			default:
				before, after = before-1, after-1
			}
		case strings.HasPrefix(line, "--- "):
			from = patchedPath(line, "a/")
		case strings.HasPrefix(line, "+++ "):
			patches = append(patches, patch{from: from, to: patchedPath(line, "b/")})
		default:
			before, after = 0, 0
			if m := hunkHeader.FindStringSubmatch(line); m != nil && last >= 0 {
				before, _ = strconv.Atoi(cmp.Or(m[1], "1"))
				after, _ = strconv.Atoi(cmp.Or(m[2], "1"))
				patches[last].hunks++
			}
		}
	}
	found := false
	for _, p := range patches {
		if p.hunks > 0 {
			found = true
			s.add(p.fact())
		}
	}
	return found
}

func patchedPath(header, side string) string {
	path, _, _ := strings.Cut(strings.TrimSpace(header[len("--- "):]), "\t")
	return strings.TrimPrefix(path, side)
}

func (p patch) fact() (path, change string) {
	path, change = p.to, "changed"
	switch noFile {
	case p.to:
		path, change = p.from, "deleted"
	case p.from:
		change = "created"
	}
	return path, fmt.Sprintf("%s, +%d -%d lines", change, p.added, p.removed)
}
