// Package setup writes the settings that connect other programs to sakur4d:
// chat clients to the proxy, and MCP hosts to the server.
package setup

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Setup is what one program needs.
type Setup struct {
	Files []File `json:"files"`
	// Shell holds commands for a POSIX shell.
	Shell string   `json:"shell"`
	Notes []string `json:"notes"`
}

// File is text to merge into a file of settings.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// String returns the settings without the notes. One file alone is left bare, so that it can be redirected.
func (s Setup) String() string {
	if len(s.Files) == 1 && s.Shell == "" {
		return s.Files[0].Content
	}
	var parts []string
	for _, f := range s.Files {
		parts = append(parts, "# In "+f.Path+":\n"+f.Content)
	}
	if len(parts) > 0 && s.Shell != "" {
		parts = append(parts, "# In a shell:\n"+s.Shell)
	} else if s.Shell != "" {
		parts = append(parts, s.Shell)
	}
	return strings.Join(parts, "\n")
}

// recipe makes one program's Setup from what is particular to this machine.
type recipe[T any] struct {
	names []string // its own, and then others that it goes by
	make  func(T) Setup
}

func lookUp[T any](recipes []recipe[T], kind, name string, facts T) (Setup, error) {
	var known []string
	for _, r := range recipes {
		for _, alias := range r.names {
			if strings.EqualFold(alias, strings.Join(strings.Fields(name), "-")) {
				return r.make(facts), nil
			}
		}
		known = append(known, r.names[0])
	}
	return Setup{}, fmt.Errorf("unknown %s %q: use %s", kind, name, strings.Join(known, ", "))
}

// quote returns a string or a list of them as JSON, which YAML and TOML read too.
func quote[T string | []string](value T) string {
	text, _ := json.Marshal(value, jsontext.SpaceAfterComma(true), jsontext.AllowInvalidUTF8(true))
	return string(text)
}

// jsonFile fills in JSON whose values are quoted here.
func jsonFile(path, format string, args ...any) File {
	content := jsontext.Value(fmt.Sprintf(format, args...))
	_ = content.Indent(jsontext.WithIndent("  ")) // the formats are valid, and tested
	return File{path, string(content) + "\n"}
}

func command(words ...string) string { return shellescape.QuoteCommand(words) + "\n" }

// exports takes NAME=value pairs.
func exports(variables ...string) string {
	var lines strings.Builder
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Fprintf(&lines, "export %s=%s\n", name, shellescape.Quote(value))
	}
	return lines.String()
}
