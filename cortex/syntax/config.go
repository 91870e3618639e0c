package syntax

import (
	"bytes"
	"encoding/json/jsontext"
	"path"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"
	"github.com/zeebo/xxh3"
)

// mostNames keeps a data file from flooding the index.
const mostNames = 500

// readConfig returns the names in a file that may hold secrets. A definition has no span and its hash is its
// name's, so nothing of a value can be shown or guessed.
func (l *Language) readConfig(file, text string) Outline {
	outline, lines, seen := Outline{Package: manifestName(path.Base(file), text)}, lines{text: text}, map[string]bool{}
	l.names(text, func(scope, name string, at int) {
		d := Def{Name: oneLine(name), Scope: oneLine(scope), Kind: Config, Parent: -1}
		if full := d.Scoped(); d.Name != "" && !seen[full] && len(seen) < mostNames {
			d.Line, d.Signature, d.Hash, seen[full] = lines.at(at), full, xxh3.HashString(full), true
			outline.Defs = append(outline.Defs, d)
		}
	})
	return outline
}

// Fingerprint changes whenever what [Language.Read] finds in a text does. For configuration it covers nothing else,
// since a hash of the whole text would let a short secret be guessed.
func (l *Language) Fingerprint(file, text string) uint64 {
	if l.names == nil {
		return xxh3.HashString(text)
	}
	outline := l.readConfig(file, text)
	hash := xxh3.HashString(outline.Package)
	for _, d := range outline.Defs {
		hash = xxh3.HashStringSeed(d.Scope+"\n"+d.Name, hash+uint64(d.Line))
	}
	return hash
}

// manifestName returns the name by which the code around a manifest is imported.
func manifestName(file, text string) string {
	if file == "package.json" {
		return gjson.Get(text, "name").Str
	}
	keyword := map[string]string{"go.mod": "module", "Cargo.toml": "name"}[file]
	if _, rest, found := strings.Cut(text, "[package]"); file == "Cargo.toml" && found {
		text = rest
	} else if file != "go.mod" {
		return ""
	}
	for line := range strings.Lines(text) {
		if words := strings.Fields(strings.ReplaceAll(line, "=", " ")); len(words) > 1 && words[0] == keyword {
			return strings.Trim(words[1], `"'`)
		}
	}
	return ""
}

// jsonNames finds the keys of the two outer levels. Deeper ones are mostly data. Comments are allowed, as in tsconfig.json.
func jsonNames(text string, found func(scope, name string, at int)) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(jsonc.ToJSON([]byte(text))), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var object func(scope string) error
	object = func(scope string) error {
		if decoder.PeekKind() != '{' {
			return decoder.SkipValue()
		}
		_, err := decoder.ReadToken()
		for err == nil && decoder.PeekKind() == '"' {
			var token jsontext.Token
			if token, err = decoder.ReadToken(); err != nil {
				return err
			}
			key := token.String()
			if found(scope, key, int(decoder.InputOffset())); scope == "" && key != "" {
				err = object(key)
			} else {
				err = decoder.SkipValue()
			}
		}
		if err == nil {
			_, err = decoder.ReadToken()
		}
		return err
	}
	_ = object("") // the names before a syntax error stand
}

// statements calls fn with each line that does not continue a value, a bracket or a here-document.
func statements(text string, fn func(line string, at int)) {
	const endOfKey = "-----END "
	var closer string // of what the last line left open
	var heredoc, continued bool
	depth, at := 0, 0
	for line := range strings.Lines(text) {
		start := at
		if at += len(line); heredoc {
			if strings.TrimSpace(line) == closer || closer == endOfKey && strings.Contains(line, closer) {
				closer, heredoc = "", false
			}
			continue
		}
		if closer == "" && depth == 0 && !continued {
			fn(strings.TrimRight(line, " \t\n"), start)
		}
		continued = strings.HasSuffix(line, "\\\n")
		for i := 0; i < len(line) && !heredoc; i++ {
			rest := line[i:]
			switch wordStart := i == 0 || !isWordByte(line[i-1]); {
			case line[i] == '\\' && closer != "'" && closer != "'''":
				i++
			case closer != "":
				if strings.HasPrefix(rest, closer) {
					i, closer = i+len(closer)-1, ""
				}
			case line[i] == '#' && wordStart, line[i] == ';' && i == 0:
				i = len(line)
			case strings.HasPrefix(rest, `"""`), strings.HasPrefix(rest, "'''"):
				i, closer = i+2, rest[:3]
			case (line[i] == '"' || line[i] == '\'') && wordStart:
				closer = rest[:1]
			case strings.HasPrefix(rest, "-----BEGIN "):
				closer, heredoc = endOfKey, true
			case strings.HasPrefix(rest, "<<<"): // a string, not a document
				i += 2
			case strings.HasPrefix(rest, "<<"):
				word := strings.TrimLeft(rest[2:], `-'"\ `)
				if word = word[:strings.IndexAny(word+" ", "'\" \t\n;|&<>)")]; isKey(word) {
					closer, heredoc = word, true
				}
			case line[i] == '[' && wordStart:
				depth++
			case line[i] == ']':
				depth = max(0, depth-1)
			}
		}
	}
}

func isKey(text string) bool {
	return text != "" && len(text) <= 80 && isIdentifier(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '-' || r == '.' }), ""))
}

// yamlNames finds the keys of the two outer levels, but none in a block of text.
func yamlNames(text string, found func(scope, name string, at int)) {
	var parent string // the outer key, if its value is a mapping
	at, indent := 0, 0
	open := byte(0) // the quote of a value that goes on over several lines
	for line := range strings.Lines(text) {
		start, content := at, strings.TrimSpace(line)
		if at += len(line); content == "" || content[0] == '#' && open == 0 {
			continue
		}
		if open != 0 {
			if strings.HasSuffix(content, string(open)) {
				open = 0
			}
			continue
		}
		key, value, ok := strings.Cut(content+" ", ": ")
		if value = strings.TrimSpace(value); strings.HasPrefix(value, "&") { // an anchor
			_, value, _ = strings.Cut(value, " ")
			value = strings.TrimSpace(value)
		}
		if n := len(key); n > 2 && key[0] == key[n-1] && (key[0] == '"' || key[0] == '\'') {
			key = key[1 : n-1]
		}
		depth := strings.Index(line, content[:1])
		if ok = ok && isKey(key); depth == 0 {
			if parent, indent = "", 0; ok && (value == "" || value[0] == '#') {
				parent = key
			}
		} else if indent == 0 {
			if indent = depth; !ok && strings.ContainsAny(content[:1], `"'[{|>`) {
				parent = "" // its value starts on this line
			}
		}
		if !ok || depth > 0 && (parent == "" || depth != indent) {
			continue
		}
		if value != "" && (value[0] == '"' || value[0] == '\'') && !strings.Contains(value[1:], value[:1]) {
			open = value[0]
		}
		if depth == 0 {
			found("", key, start)
		} else {
			found(parent, key, start)
		}
	}
}

// iniNames finds sections and keys. An indented line may continue a value, so it is left out.
func iniNames(text string, found func(scope, name string, at int)) {
	section := ""
	statements(text, func(line string, at int) {
		if header, _, closed := strings.Cut(strings.TrimLeft(line, "["), "]"); strings.HasPrefix(line, "[") && closed {
			section = strings.TrimSpace(header)
			found("", section, at)
			return
		}
		key, value, ok := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		padding := strings.Trim(value, "=") == "" && key != strings.ToUpper(key) // of base64
		if key = strings.TrimRight(key, " \t"); ok && isKey(key) && !padding {
			found(section, key, at)
		}
	})
}

func shellNames(text string, found func(scope, name string, at int)) {
	statements(text, func(line string, at int) {
		line, function := strings.CutPrefix(line, "function ")
		line = strings.TrimPrefix(strings.TrimPrefix(line, "export "), "readonly ")
		end := strings.IndexAny(line+" ", " (=")
		if rest := line[end:]; isKey(line[:end]) && (function || strings.HasPrefix(rest, "=") || strings.HasPrefix(strings.TrimSpace(rest), "()")) {
			found("", line[:end], at)
		}
	})
}

func sqlNames(text string, found func(scope, name string, at int)) {
	const things = " table view index function procedure trigger type sequence schema "
	at, quoted := 0, false
	for line := range strings.Lines(text) {
		code, _, _ := strings.Cut(line, "--")
		if start := strings.TrimSpace(code); !quoted && len(start) > 7 && strings.EqualFold(start[:7], "create ") {
			start, _, _ = strings.Cut(start, "(")
			named := false
			for word := range strings.FieldsSeq(start) {
				if lower := " " + strings.ToLower(word) + " "; !named {
					named = strings.Contains(things, lower)
				} else if !strings.Contains(" if not exists concurrently ", lower) {
					found("", strings.Trim(word, "\"`[];"), at)
					break
				}
			}
		}
		at, quoted = at+len(line), quoted != (strings.Count(code, "'")%2 == 1)
	}
}

// headings finds a Markdown file's headings, but not the comments in its code blocks and front matter.
func headings(text string, found func(scope, name string, at int)) {
	at, fence := 0, ""
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		switch title := strings.TrimLeft(line, "#"); {
		case fence != "":
			if strings.HasPrefix(content, fence) {
				fence = ""
			}
		case strings.HasPrefix(content, "```"), strings.HasPrefix(content, "~~~"), at == 0 && content == "---":
			fence = content[:len(content)-len(strings.TrimLeft(content, content[:1]))]
		case title != line && strings.HasPrefix(title, " "):
			found("", strings.TrimSpace(title), at)
		}
		at += len(line)
	}
}
