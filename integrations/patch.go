package integrations

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A patch writes an edited YAML tree back over the text that it came from. It replaces only the entries that
// differ, since writing the whole tree would respell the others, and changes the value of some.
type patch struct {
	lines   []string // with their endings
	newline string
	err     error
}

// patched returns text with the content of edited.
func patched(text string, edited *yaml.Node) (string, error) {
	before, err := parseYAML(text)
	if err != nil {
		return "", err
	}
	body := strings.TrimPrefix(text, "\ufeff")
	const breaks = `\r\n\x{85}\x{2028}\x{2029}` // all that the parser counts
	p := patch{lines: regexp.MustCompile(`[^`+breaks+`]*(\r\n|[`+breaks+`])|.+`).FindAllString(body, -1), newline: "\n"}
	if strings.Contains(body, "\r\n") {
		p.newline = "\r\n"
	}
	if body != "" && !strings.ContainsAny(body[len(body)-1:], "\r\n") {
		p.lines[len(p.lines)-1] += p.newline
	}
	if end := len(p.lines); before.Style == yaml.FlowStyle {
		p.replace(before.Line-1, contentEnd(p.lines[:end]), before.Column-1, edited)
	} else {
		p.mapping(before, edited, end, end)
	}
	text = text[:len(text)-len(body)] + strings.Join(p.lines, "")
	if after, err := parseYAML(text); p.err == nil && (err != nil || !sameYAML(after, edited)) {
		p.err = errors.New("its layout would not survive the edit")
	}
	return text, p.err
}

// mapping patches a block mapping that ends before the line end. New entries go before the line at, which is
// outside the old ones. Lines count from 0, and a node's from 1.
func (p *patch) mapping(before, edited *yaml.Node, at, end int) {
	indent := 0
	if len(before.Content) > 0 {
		indent = before.Content[0].Column - 1
	}
	added := &yaml.Node{Kind: yaml.MappingNode}
	for entry := range slices.Chunk(edited.Content, 2) {
		if entry[0].Line == 0 {
			added.Content = append(added.Content, entry...)
		}
	}
	// Working upwards keeps the line numbers true.
	if at == end {
		p.replace(at, at, indent, added)
	} else {
		defer p.replace(at, at, indent, added)
	}
	for i := len(before.Content) - 2; i >= 0; i -= 2 {
		key, old := before.Content[i], before.Content[i+1]
		entry := &yaml.Node{Kind: yaml.MappingNode}
		for pair := range slices.Chunk(edited.Content, 2) {
			if pair[0].Line == key.Line {
				entry.Content = pair
			}
		}
		switch kept := entry.Content != nil; {
		case kept && sameYAML(old, entry.Content[1]):
		case kept && old.Kind == yaml.MappingNode && old.Style != yaml.FlowStyle:
			p.mapping(old, entry.Content[1], key.Line, end)
		default:
			p.replace(key.Line-1, contentEnd(p.lines[:end]), indent, entry)
		}
		end = key.Line - 1
	}
}

// contentEnd counts the lines, less the blank ones and comments at their end.
func contentEnd(lines []string) (end int) {
	for end = len(lines); end > 0; end-- {
		if line := strings.TrimSpace(lines[end-1]); line != "" && line[0] != '#' {
			break
		}
	}
	return end
}

// replace puts a mapping's entries in place of some lines.
func (p *patch) replace(start, end, indent int, entries *yaml.Node) {
	var lines []string
	if len(entries.Content) > 0 {
		text, err := yaml.Dump(entries, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false))
		p.err = errors.Join(p.err, err)
		for line := range strings.Lines(string(text)) {
			// The comments around the entries are still in the text.
			if !strings.HasPrefix(strings.TrimSpace(line), "#") && line != "\n" || len(lines) > 0 {
				lines = append(lines, strings.Repeat(" ", indent)+strings.TrimSuffix(line, "\n")+p.newline)
			}
		}
		lines = lines[:contentEnd(lines)]
	}
	p.lines = slices.Replace(p.lines, start, end, lines...)
}

// parseYAML returns the mapping that a file of settings holds.
func parseYAML(text string) (*yaml.Node, error) {
	var documents []yaml.Node
	if err := yaml.Load([]byte(strings.ReplaceAll(text, "\r\n", "\n")), &documents, yaml.WithAllDocuments()); err != nil {
		return nil, err
	} else if len(documents) > 1 {
		return nil, errors.New("it has several YAML documents")
	}
	root := new(yaml.Node) // for nothing, or only comments
	if len(documents) == 1 && len(documents[0].Content) > 0 {
		root = documents[0].Content[0]
	}
	return root, expect(root, yaml.MappingNode, "the file")
}

func sameYAML(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && a.ShortTag() == b.ShortTag() && slices.EqualFunc(a.Content, b.Content, sameYAML)
}
