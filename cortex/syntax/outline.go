// Package syntax turns one file into what the code graph needs of it: its definitions, and the places where it
// uses names. It looks at no other file.
//
// A language is a row in [languages] and a tree-sitter query, whose captures [role] explains. Nothing is compiled
// or loaded until a file of that language is read.
package syntax

// Kind says what a definition is.
type Kind uint8

// The kinds. Those from Field on serve name resolution only, and are not symbols.
const (
	Function Kind = iota + 1
	Method
	Class
	Struct
	Enum
	Trait
	Interface
	Type
	Constant
	Variable
	Module
	Config
	Field
	Impl // a block that adds members to a type, which may be another file's
	Import
)

var kindNames = [...]string{"", "function", "method", "class", "struct", "enum", "trait", "interface", "type",
	"constant", "variable", "module", "config", "field", "impl", "import"}

func (k Kind) String() string { return kindNames[k] }

// IsSymbol reports whether users see definitions of this kind.
func (k Kind) IsSymbol() bool { return k < Field }

// IsType reports whether the kind has members.
func (k Kind) IsType() bool { return Class <= k && k <= Type || k == Impl }

// IsCallable reports whether the kind has a body that runs.
func (k Kind) IsCallable() bool { return k == Function || k == Method }

// IsValue reports whether the kind holds a value of some type.
func (k Kind) IsValue() bool { return k == Constant || k == Variable || k == Field }

// Separator joins the segments of a qualified name.
const Separator = "::"

// Join joins two parts of a qualified name, of which the first may be empty.
func Join(scope, name string) string {
	if scope == "" {
		return name
	}
	return scope + Separator + name
}

// Everything is the name of an import that brings in all of a module.
const Everything = "*"

// An Outline is what other files can know of a file.
type Outline struct {
	Package string // the name that it declares for its package, module or crate
	Defs    []Def  // in source order
}

// A Def is a definition, or an import.
type Def struct {
	Name      string
	Scope     string // the names around it in its file, and its receiver
	Kind      Kind
	Parent    int // the index of the definition that it is written in, or -1
	Line      int
	Signature string

	Start, End int    // its bytes in the text that [Normalize] returned
	Hash       uint64 // of those bytes

	Declaration bool // its body is elsewhere
	Private     bool // other files cannot see it, though they share its namespace

	Owner Chain   // the type that it is a member of, where it is written outside that type
	Types []Chain // what a function returns, what a value holds, what a type or an import stands for
	Bases []Chain

	Module string // what an import names, as it is written
}

// Scoped returns the definition's name within its file.
func (d *Def) Scoped() string { return Join(d.Scope, d.Name) }

// A Site is the first place where a definition uses a name in one way.
type Site struct {
	From  int // an index into Defs, or -1 for the file's top level
	Line  int
	Call  bool
	Chain Chain
}

// A File is all that was read from a file.
type File struct {
	Outline
	Sites []Site
}
