package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

const root = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// manualRows returns the cells of the tables' rows under a heading of docs/configuration.md, its subsections included.
func manualRows(t *testing.T, heading string) (rows [][]string) {
	_, section, _ := strings.Cut(read(t, root+"/docs/configuration.md"), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, "| `") || strings.HasPrefix(line, "| | `") {
			rows = append(rows, regexp.MustCompile(` *\| *`).Split(strings.TrimSpace(line), -1)[1:])
		}
	}
	return rows
}

func sameKeys[V any](t *testing.T, documented, read map[string]V) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(documented)) {
		if _, ok := read[name]; !ok {
			t.Errorf("docs/configuration.md has %s, but the code does not read it", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(read)) {
		if _, ok := documented[name]; !ok {
			t.Errorf("the code reads %s, but docs/configuration.md lacks it", name)
		}
	}
}

func TestTheManualHasEveryCommandAndFlag(t *testing.T) {
	flag, command := regexp.MustCompile("`(--[a-z-]+)"), regexp.MustCompile("^`([a-z][a-z -]*[a-z])")
	documented := map[string]string{} // to its default
	for _, row := range manualRows(t, "Global flags") {
		documented[flag.FindStringSubmatch(row[0])[1]] = row[2]
	}
	name := ""
	for _, row := range manualRows(t, "Commands") {
		if row[0] != "" {
			name = command.FindStringSubmatch(row[0])[1]
			documented[name] = ""
		}
		for _, match := range flag.FindAllStringSubmatch(row[1], -1) {
			documented[name+" "+match[1]] = row[2]
		}
	}

	app, err := newParser(&cli{})
	if err != nil {
		t.Fatal(err)
	}
	declared := map[string]string{}
	for _, node := range append(app.Model.Leaves(false), app.Model.Node) {
		if node.Type == kong.CommandNode {
			declared[node.Path()] = ""
		}
		for _, f := range node.Flags {
			key := strings.TrimSpace(node.Path() + " --" + f.Name)
			declared[key] = f.Default
			if said, ok := documented[key]; ok && f.HasDefault && said != "`"+f.Default+"`" {
				t.Errorf("the default of %s is %s, but docs/configuration.md says %s", key, f.Default, said)
			}
		}
	}
	sameKeys(t, documented, declared)
}

func TestTheManualHasEveryVariable(t *testing.T) {
	name := regexp.MustCompile(`SAKUR4_[A-Z_]+`)
	documented, found := map[string]bool{}, map[string]bool{}
	for _, row := range slices.Concat(manualRows(t, "Global flags"), manualRows(t, "Variables")) {
		for _, variable := range name.FindAllString(row[0]+" "+row[1], -1) {
			documented[variable] = true
		}
	}
	reads := regexp.MustCompile(`(?:env:|variable\(|Getenv\(|LookupEnv\()"(SAKUR4_[A-Z_]+)"`)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "node_modules", "bench"}, entry.Name()) {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			for _, match := range reads.FindAllStringSubmatch(read(t, path), -1) {
				found[match[1]] = true
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	maps.DeleteFunc(found, func(variable string, _ bool) bool { return strings.HasPrefix(variable, "SAKUR4_TEST_") })
	sameKeys(t, documented, found)
}

// A flag that is parsed and then ignored is worse than one that is refused.
func TestEveryFlagIsUsed(t *testing.T) {
	positions := token.NewFileSet()
	paths, _ := filepath.Glob("*.go")
	var files []*ast.File
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(positions, path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	// The package's own fields resolve without its imports, which would take seconds to load.
	info := &types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	_, _ = (&types.Config{Error: func(error) {}}).Check("main", positions, files, info)
	used := slices.Collect(maps.Values(info.Uses))
	flags := 0
	for _, file := range files {
		for node := range ast.Preorder(file) {
			field, ok := node.(*ast.Field)
			if !ok || field.Tag == nil || len(field.Names) == 0 {
				continue
			}
			tag, name := reflect.StructTag(strings.Trim(field.Tag.Value, "`")), field.Names[0]
			help := tag.Get("help")
			if _, isCommand := tag.Lookup("cmd"); isCommand || help == "" || name.Name == "Version" || strings.HasPrefix(help, "Has no effect") {
				continue
			}
			if flags++; !slices.Contains(used, info.Defs[name]) {
				t.Errorf("%s: nothing reads %s", positions.Position(name.Pos()), name)
			}
		}
	}
	if flags == 0 {
		t.Error("no flags were found")
	}
}
