package syntax

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// deepestScope bounds the length of names in code that nests without end.
const deepestScope = 500

// define adds a definition and opens its frame.
func (x *extractor) define(m *match) {
	whole, kind := m.spans[subject], m.kind
	if f := x.top(); f.span == whole && f.def >= 0 && x.Defs[f.def].Kind.IsValue() {
		x.close() // `var a, b` is one node, and two definitions
	}
	around := *x.top()
	if around.inBody && (kind == Variable || kind == Constant) || x.isImported(m) {
		return
	}
	if m.spans[declaration].ok() && kind.IsValue() {
		kind = Function
	}
	d := Def{Name: x.at(m.spans[name]), Kind: kind, Parent: around.def, Declaration: m.spans[declaration].ok()}
	if m.spans[unscoped].ok() && d.Parent >= 0 && !strings.HasPrefix(x.Defs[d.Parent].Signature, "enum class") {
		d.Parent = x.Defs[d.Parent].Parent
	}
	for kind == Field && x.selves != nil && d.Parent >= 0 && !x.Defs[d.Parent].Kind.IsType() { // self.x = ... in a method
		d.Parent = x.Defs[d.Parent].Parent
	}
	if d.Parent >= 0 {
		parent := &x.Defs[d.Parent]
		d.Scope = parent.Scoped()
		if parent.Kind.IsType() && kind == Function {
			d.Kind = Method
		} else if parent.Kind.IsType() && kind == Variable {
			d.Kind = Field
		}
	}
	x.placeInOwner(&d, m)
	if d.Name == "" || d.Name == "_" || len(d.Name) > longestSignature || len(d.Scope) > deepestScope || d.Kind == Field && d.Parent < 0 {
		return
	}
	switch {
	case kind == Type:
		d.Types = []Chain{x.chain(m.spans[of])}
	case kind.IsValue() || m.spans[of].ok():
		d.Types = []Chain{x.given(m)}
	}
	x.describe(&d, m)
	x.Defs = append(x.Defs, d)
	if d.Kind != Field && (kind != Type || x.Modules != CLinkage) || kind == Variable { // a typedef's struct is not inside it
		f := x.open(whole)
		f.def, f.inBody = len(x.Defs)-1, kind.IsCallable()
	}
}

// isImported reports whether a variable is only the name of an import, as in `const fs = require("fs")`.
func (x *extractor) isImported(m *match) bool {
	return x.Modules == NodeModules && strings.HasPrefix(x.at(m.spans[value]), "require(") && x.notAUse[m.spans[value].start]
}

// placeInOwner gives a method that is written outside its type the scope of that type.
func (x *extractor) placeInOwner(d *Def, m *match) {
	if m.spans[owner].ok() {
		if d.Owner = x.chain(m.spans[owner]); !isIdentifier(d.Owner.Name()) {
			d.Owner = dotted(x.at(m.spans[owner]))
		}
		if d.Kind == Impl {
			d.Name = d.Owner.Name()
		} else {
			d.Scope = Join(d.Scope, d.Owner.Name())
		}
		return
	}
	if x.Modules != CLinkage {
		return
	}
	d.Name = withoutTemplateArguments(d.Name)
	if outer, last, qualified := strings.CutLast(d.Name, Separator); qualified && d.Kind != Module {
		d.Name, d.Scope, d.Owner = last, Join(d.Scope, outer), dotted(outer)
		if d.Kind == Function {
			d.Kind = Method
		}
	}
}

func withoutTemplateArguments(name string) string {
	name, operator, isOperator := strings.Cut(name, "operator")
	depth := 0
	name = strings.Map(func(r rune) rune {
		if r == '<' {
			depth++
		}
		keep := depth == 0 && r > ' '
		if r == '>' {
			depth--
		}
		if !keep {
			return -1
		}
		return r
	}, name)
	if isOperator {
		return name + "operator" + strings.Join(strings.Fields(operator), "")
	}
	return name
}

// describe fills in where the definition is and how it reads.
func (x *extractor) describe(d *Def, m *match) {
	d.Line = x.lines.at(int(m.spans[name].start))
	if !d.Kind.IsSymbol() {
		return
	}
	start, end := withKeywords(x.text, int(m.spans[subject].start)), int(m.spans[subject].end)
	d.Start, d.End = withDecorators(x.text, start), end
	d.Hash = xxh3.HashString(x.text[d.Start:d.End])

	if line := lineStart(x.text, int(m.spans[name].start)); x.text[start] == '@' && line > start {
		start = line // after Java's annotations
	}
	if b := m.spans[body]; b.ok() && int(b.start) > start {
		end = int(b.start)
		if before, _, commented := strings.Cut(x.text[start:end], " # "); commented && x.Modules == PythonModules && strings.HasSuffix(strings.TrimSpace(before), ":") {
			end = start + len(before)
		}
	} else if !d.Kind.IsCallable() || !d.Declaration {
		line, _, _ := strings.Cut(x.text[start:min(end, start+2*longestSignature)], "\n")
		end = start + len(line)
	}
	d.Signature = oneLine(strings.TrimSpace(x.text[start:end]))
	if x.Modules == CLinkage {
		d.Private = strings.HasPrefix(d.Signature, "static ") && d.Kind != Method || strings.HasPrefix(d.Signature, "#")
		d.Declaration = d.Declaration || strings.HasPrefix(d.Signature, "extern ") && d.Kind == Variable
	}
	if d.Kind == Variable && d.Name == strings.ToUpper(d.Name) && x.Modules == PythonModules {
		d.Kind = Constant
	}
}

// readDeclarator finds the name in a C declarator such as `*const names[4]` or `Server::serve(int) const`. It
// marks a variable that is followed by parameters as a declaration, which outside a body is a function's.
func (x *extractor) readDeclarator(m *match) bool {
	s := m.spans[declarator]
	text, start := x.at(s), 0
	for {
		start += len(text[start:]) - len(strings.TrimLeft(text[start:], "*&( \t\n"))
		word := leadingWord(text[start:])
		if !slices.Contains([]string{"const", "volatile", "restrict", "__restrict", "__restrict__"}, word) {
			break
		}
		start += len(word)
	}
	from := start
	if i := strings.Index(text[start:], "operator"); i >= 0 && !isIdentifier(text[start+i:min(len(text), start+i+9)]) && !strings.ContainsAny(text[start:start+i], "(=") {
		from = start + i + len("operator")
		from += len(text[from:]) - len(strings.TrimLeft(strings.TrimPrefix(text[from:], "()"), "=<>![]+-*/%&|^ "))
	}
	end := len(text)
	if i := strings.IndexAny(text[from:], "()[={"); i >= 0 {
		end = from + i
	}
	m.spans[name] = span{s.start + uint32(start), s.start + uint32(start+len(strings.TrimSpace(text[start:end])))}
	x.hide(m.spans[name])
	if (m.kind == Variable || m.kind == Field) && strings.HasPrefix(text[end:], "(") {
		m.spans[declaration] = s
	}
	return m.spans[name].ok()
}

// addImport adds a definition for the name that an import binds.
func (x *extractor) addImport(m *match) {
	written := strings.Trim(x.at(m.spans[source]), "\"'`<>")
	d := Def{Kind: Import, Name: cmp.Or(x.at(m.spans[alias]), x.at(m.spans[name])), Parent: x.top().def, Line: x.lines.at(int(m.spans[subject].start))}
	var target Chain
	switch prefix := x.top().prefix; {
	case m.spans[value].ok():
		target = x.chain(m.spans[value])
	case x.pathImports && prefix != "" && written == "self":
		target = prefix
	case x.pathImports && prefix != "":
		target = prefix.then(Member, string(dotted(written)))
	case x.pathImports:
		target = dotted(written)
	case m.role == importDefault:
		d.Module, target = written, ".default"
	case m.spans[name].ok():
		d.Module, target = written, target.then(Member, x.at(m.spans[name]))
	default:
		d.Module = written
	}
	switch {
	case m.role == importGroup:
		x.open(m.spans[subject]).prefix = target
		return
	case m.role == importAll:
		d.Name = Everything
	case d.Name != "":
	case x.pathImports:
		d.Name = target.Name()
	default:
		d.Name = x.boundName(written)
	}
	if d.Parent >= 0 {
		d.Scope = x.Defs[d.Parent].Scoped()
	}
	d.Types = []Chain{target}
	x.Defs = append(x.Defs, d)
}

// boundName returns the name that an import without an alias binds.
func (x *extractor) boundName(module string) string {
	switch x.Modules {
	case PythonModules:
		first, _, _ := strings.Cut(module, ".")
		return first
	case GoPackages: // by convention, as for go-yaml, yaml.v3 and yaml/v3
		dir, last := path.Split(module)
		if len(last) > 1 && last[0] == 'v' && strings.Trim(last[1:], "0123456789") == "" && dir != "" {
			last = path.Base(dir)
		}
		return leadingWord(strings.TrimPrefix(last, "go-"))
	}
	return "<" + path.Base(module) + ">" // an include binds nothing
}
