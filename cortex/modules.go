package cortex

import (
	"path"
	"slices"
	"strings"

	"sakur4/cortex/syntax"
)

// A system is one way in which files find each other.
type system struct {
	home func(*file) string
	// names returns what the file's module can be asked for by, where its path does not say.
	names func(*file) []string
	// locate returns the module that an import names.
	locate func(r *resolver, from *file, module string) value
	// global returns what a name means that nothing in scope defines.
	global func(r *resolver, at ref, name string) value

	reexports bool // what a module imports is one of its members
	nested    bool // a module's submodules are among its members
}

var systems map[syntax.Modules]*system

func init() { // the resolver and the table refer to each other
	systems = map[syntax.Modules]*system{
		syntax.GoPackages:    {home: goHome, names: exactly, locate: locateGo},
		syntax.PythonModules: {home: pythonHome, names: pythonNames, locate: locatePython, reexports: true, nested: true},
		syntax.NodeModules:   {home: nodeHome, names: nodeNames, locate: locateNode, reexports: true},
		syntax.RustCrates:    {home: rustHome, global: rustGlobal, reexports: true, nested: true},
		syntax.JavaPackages:  {home: javaHome, global: topNamespace, nested: true},
		syntax.CLinkage:      {home: func(*file) string { return "" }, global: topNamespace, nested: true},
	}
}

// manifests are the files that give the code in their folder a name.
var manifests = map[string]syntax.Modules{"go.mod": syntax.GoPackages, "package.json": syntax.NodeModules, "Cargo.toml": syntax.RustCrates}

func manifestKey(m syntax.Modules, name string) key { return keyOf("manifest", string(m), name) }

func (f *file) moduleKeys() (keys []key) {
	if m, ok := manifests[path.Base(f.path)]; ok && f.Package != "" {
		name := f.Package
		if m == syntax.RustCrates {
			name = strings.ReplaceAll(name, "-", "_")
		}
		return []key{manifestKey(m, name), manifestKey(m, "/"+f.dir())}
	}
	if f.system != nil && f.system.names != nil {
		for _, name := range f.system.names(f) {
			keys = append(keys, moduleKey(f.Modules, name))
		}
	}
	return keys
}

// exactly names a module by its home, so that the resolver can ask whether it exists.
func exactly(f *file) []string { return []string{"/" + f.home} }

func (r *resolver) exists(from *file, home string) bool {
	return r.count(moduleKey(from.Modules, "/"+home)) > 0
}

// suffixes returns a/b/c, b/c and c.
func suffixes(name, separator string) (all []string) {
	for found := true; found; _, name, found = strings.Cut(name, separator) {
		all = append(all, name)
	}
	return all
}

func itself(f *file) *file { return f }

// closest returns the file under a key that is nearest to from, or nil.
func (r *resolver) closest(from *file, k key) *file {
	if files := nearest(from, r.files(k), itself); len(files) > 0 {
		return files[0]
	}
	return nil
}

func goHome(f *file) string {
	if f.Package == "main" || strings.HasSuffix(f.Package, "_test") { // it may share its folder with a library
		return f.dir() + "#" + f.Package
	}
	return f.dir()
}

func locateGo(r *resolver, from *file, module string) value {
	for prefix := module; prefix != "." && prefix != "/"; prefix = path.Dir(prefix) {
		if manifest := r.closest(from, manifestKey(syntax.GoPackages, prefix)); manifest != nil {
			return moduleAt(from, path.Join(manifest.dir(), strings.TrimPrefix(module, prefix)))
		}
	}
	if std := r.closest(from, manifestKey(syntax.GoPackages, "std")); std != nil {
		return moduleAt(from, path.Join(std.dir(), module))
	}
	for dir := from.path; dir != "."; {
		if dir = path.Dir(dir); r.count(manifestKey(syntax.GoPackages, "/"+dir)) > 0 {
			return outside
		}
	}
	// The module's go.mod is above the root, so only the end of the path can be compared.
	if _, rest, found := strings.CutLast("/"+module+"/", "/"+path.Base(r.Root)+"/"); found {
		return moduleAt(from, path.Clean(rest))
	}
	for _, dir := range suffixes(module, "/")[1:] {
		if r.exists(from, dir) {
			return moduleAt(from, dir).doubted(true)
		}
	}
	return outside
}

// moduleOf returns the path of a file's module. A file with one of the names stands for its folder.
func moduleOf(file string, names ...string) string {
	if dir, base := path.Split(file); slices.Contains(names, base) {
		return strings.TrimSuffix(dir, "/")
	}
	return file
}

func pythonHome(f *file) string { return segmented(moduleOf(stem(f.path), "__init__")) }

func pythonNames(f *file) []string { return append(exactly(f), suffixes(f.home, syntax.Separator)...) }

func locatePython(r *resolver, from *file, module string) value {
	name := strings.TrimLeft(module, ".")
	dots, name := len(module)-len(name), strings.ReplaceAll(name, ".", syntax.Separator)
	if dots > 0 {
		dir := path.Join(from.dir(), strings.Repeat("../", dots-1), name)
		return moduleAt(from, segmented(moduleOf(dir, ".")))
	}
	if first, rest, _ := strings.Cut(name, syntax.Separator); first == path.Base(r.Root) && r.exists(from, "") {
		return moduleAt(from, rest) // the root is itself a package
	}
	// The path has folders that are not packages, and the script's own. So `import json` is not utils/json.py.
	files := slices.DeleteFunc(r.files(moduleKey(from.Modules, name)), func(f *file) bool {
		above := strings.TrimSuffix(strings.TrimSuffix(f.home, name), syntax.Separator)
		return r.exists(from, above) && above != ""
	})
	if files = nearest(from, files, itself); len(files) == 0 {
		return outside
	}
	return moduleAt(from, files[0].home).doubted(files[0].home != files[len(files)-1].home)
}

func nodeHome(f *file) string { return nodeModule(f.path) }

func nodeModule(file string) string {
	if language := syntax.For(file); language != nil && language.Modules == syntax.NodeModules {
		file = strings.TrimSuffix(stem(file), ".d")
	}
	return moduleOf(file, "index", ".")
}

func nodeNames(f *file) []string { return append(exactly(f), suffixes(f.home, "/")...) }

func locateNode(r *resolver, from *file, module string) value {
	if strings.HasPrefix(module, ".") {
		return moduleAt(from, nodeModule(path.Join(from.dir(), module)))
	}
	for prefix := module; prefix != "." && prefix != "/"; prefix = path.Dir(prefix) {
		if manifest := r.closest(from, manifestKey(syntax.NodeModules, prefix)); manifest != nil {
			for _, sources := range []string{"src", "lib", "."} {
				if home := nodeModule(path.Join(manifest.dir(), sources, strings.TrimPrefix(module, prefix))); r.exists(from, home) {
					return moduleAt(from, home)
				}
			}
		}
	}
	// A bundler's alias, such as @/lib/api, or a path from its base folder.
	first, rest, found := strings.Cut(module, "/")
	if first == "@" || first == "~" || first == "#" || strings.HasPrefix(first, "$") {
		module = rest
	}
	if f := r.closest(from, moduleKey(from.Modules, nodeModule(module))); f != nil && found {
		return moduleAt(from, f.home)
	}
	return outside
}

func rustHome(f *file) string { return segmented(moduleOf(stem(f.path), "mod", "lib", "main")) }

func rustGlobal(r *resolver, at ref, name string) value {
	for at.i >= 0 && at.def().Kind != syntax.Module {
		at = at.parent()
	}
	switch name {
	case "self":
		return moduleAt(at.file, at.inside())
	case "super":
		return moduleAt(at.file, outerModule(at.inside()))
	case "crate":
		if above, _, found := strings.CutLast("/"+at.path, "/src/"); found {
			return moduleAt(at.file, segmented((above + "/src")[1:]))
		}
		return moduleAt(at.file, segmented(moduleOf(at.dir(), ".")))
	}
	if manifest := r.closest(at.file, manifestKey(syntax.RustCrates, name)); manifest != nil {
		return moduleAt(at.file, segmented(path.Join(manifest.dir(), "src")))
	}
	return outside
}

func outerModule(module string) string {
	if outer, _, found := strings.CutLast(module, syntax.Separator); found {
		return outer
	}
	return ""
}

func javaHome(f *file) string { return strings.ReplaceAll(f.Package, ".", syntax.Separator) }

// topNamespace takes an unknown name for the start of a fully qualified one.
func topNamespace(_ *resolver, at ref, name string) value { return moduleAt(at.file, name) }
