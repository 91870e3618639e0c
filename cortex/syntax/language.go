package syntax

import (
	"embed"
	"path"
	"slices"
	"strings"
	"sync"
	"unsafe"

	c "github.com/tree-sitter/tree-sitter-c/bindings/go"
	cpp "github.com/tree-sitter/tree-sitter-cpp/bindings/go"
	golang "github.com/tree-sitter/tree-sitter-go/bindings/go"
	java "github.com/tree-sitter/tree-sitter-java/bindings/go"
	javascript "github.com/tree-sitter/tree-sitter-javascript/bindings/go"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
	rust "github.com/tree-sitter/tree-sitter-rust/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
)

//go:embed queries/*.scm
var queries embed.FS

// Modules names a way in which files find each other. Languages that share one can call each other.
type Modules string

// The module systems.
const (
	GoPackages    Modules = "go"
	PythonModules Modules = "python"
	NodeModules   Modules = "node"
	RustCrates    Modules = "rust"
	JavaPackages  Modules = "java"
	CLinkage      Modules = "c"
)

// Language describes a kind of file.
type Language struct {
	Name    string
	Modules Modules // empty for configuration

	ImplicitSelf bool   // a method names its type's members without a receiver
	Constructor  string // the method that runs when a class is called; the class's own name if empty

	extensions  []string
	grammar     func() unsafe.Pointer
	queries     []string
	selves      []string // the words for the enclosing type or its instance
	super       string
	pathImports bool // an import is a path like any other, and names no file
	tokenCalls  bool // macro arguments are not parsed, so a name before a parenthesis is a call
	names       func(text string, found func(scope, name string, at int))

	compile sync.Once
	query   *query
	err     error
}

var this = []string{"this"}

var languages = []Language{
	{Name: "go", Modules: GoPackages, extensions: []string{".go"}, grammar: golang.Language, queries: []string{"go"}},
	{Name: "python", Modules: PythonModules, extensions: []string{".py", ".pyi"}, grammar: python.Language,
		queries: []string{"python"}, selves: []string{"self", "cls"}, super: "super", Constructor: "__init__"},
	{Name: "typescript", Modules: NodeModules, extensions: []string{".ts", ".mts", ".cts"}, grammar: typescript.LanguageTypescript,
		queries: []string{"script", "typescript"}, selves: this, super: "super", Constructor: "constructor"},
	{Name: "tsx", Modules: NodeModules, extensions: []string{".tsx"}, grammar: typescript.LanguageTSX,
		queries: []string{"script", "typescript", "jsx"}, selves: this, super: "super", Constructor: "constructor"},
	{Name: "javascript", Modules: NodeModules, extensions: []string{".js", ".jsx", ".mjs", ".cjs"}, grammar: javascript.Language,
		queries: []string{"script", "javascript", "jsx"}, selves: this, super: "super", Constructor: "constructor"},
	{Name: "rust", Modules: RustCrates, extensions: []string{".rs"}, grammar: rust.Language,
		queries: []string{"rust"}, selves: []string{"self", "Self"}, pathImports: true, tokenCalls: true},
	{Name: "java", Modules: JavaPackages, extensions: []string{".java"}, grammar: java.Language,
		queries: []string{"java"}, selves: this, super: "super", pathImports: true, ImplicitSelf: true},
	{Name: "c", Modules: CLinkage, extensions: []string{".c"}, grammar: c.Language, queries: []string{"c"}},
	// A header may be either, and C++'s grammar reads both.
	{Name: "c++", Modules: CLinkage, extensions: []string{".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"}, grammar: cpp.Language,
		queries: []string{"c", "cpp"}, selves: this, ImplicitSelf: true},

	{Name: "json", extensions: []string{".json"}, names: jsonNames},
	{Name: "yaml", extensions: []string{".yaml", ".yml"}, names: yamlNames},
	{Name: "toml", extensions: []string{".toml"}, names: iniNames},
	{Name: "ini", extensions: []string{".ini", ".cfg", ".env"}, names: iniNames},
	{Name: "sql", extensions: []string{".sql"}, names: sqlNames},
	{Name: "shell", extensions: []string{".sh", ".bash", ".zsh"}, names: shellNames},
	{Name: "markdown", extensions: []string{".md"}, names: headings},
	{Name: "go.mod", extensions: []string{"go.mod"}, names: func(string, func(string, string, int)) {}},
}

// For returns the language of a file, or nil if it has none that is known.
func For(file string) *Language {
	extension, base := strings.ToLower(path.Ext(file)), path.Base(file)
	for i := range languages {
		if l := &languages[i]; slices.Contains(l.extensions, extension) || slices.Contains(l.extensions, base) && base[0] != '.' {
			return l
		}
	}
	return nil
}

func (l *Language) querySource() (source string) {
	for _, name := range l.queries {
		text, _ := queries.ReadFile("queries/" + name + ".scm") // a test reads every language
		source += string(text)
	}
	return source
}

// Read reads a file's text, as [Normalize] returned it. Syntax errors cost only the code around them.
func (l *Language) Read(file, text string) (File, error) {
	if l.grammar == nil {
		return File{Outline: l.readConfig(file, text)}, nil
	}
	l.compile.Do(func() { l.query, l.err = newQuery(l.grammar(), l.querySource()) })
	if l.err != nil {
		return File{}, l.err
	}
	x := extractors.Get().(*extractor)
	defer extractors.Put(x)
	return x.extract(l, text)
}

// Queries returns the text of every query, so that an index can tell when they have changed.
func Queries() (source string) {
	for i := range languages {
		source += languages[i].querySource()
	}
	return source
}
