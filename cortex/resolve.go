package cortex

import (
	"path"
	"slices"
	"strings"

	"sakur4/cortex/syntax"
)

// A value is what a chain stands for.
type value struct {
	is     meaning
	refs   []ref  // the candidates for a name, or an instance's type
	module string // a module's namespace
	seenBy *file  // a file in the module's language
	lists  int    // how many collections are around it
	unsure bool
}

type meaning uint8

const (
	isUnknown  meaning = iota // it could be anything
	isOutside                 // it is not defined in this repository
	isHandedOn                // outside code returned it, and may have been given it
	isModule
	isNamed
	isInstance
)

var unknown, outside = value{}, value{is: isOutside}

func moduleAt(from *file, namespace string) value {
	return value{is: isModule, module: namespace, seenBy: from}
}

func (v value) doubted(unsure bool) value {
	v.unsure = v.unsure || unsure
	return v
}

// A resolver evaluates the chains of one file. Its answers depend on nothing but that file and the keys in read.
type resolver struct {
	*view
	own    *file
	read   map[key]struct{}
	values map[ref]value
	active []ref // the definitions that are being followed, which a cycle leads back to
	fuel   int   // lookups left for this chain
}

// fullTank ends the search through a thicket of wildcard imports or supertypes.
const fullTank = 2000

func (v *view) resolver(own *file) *resolver {
	return &resolver{view: v, own: own, read: map[key]struct{}{}, values: map[ref]value{}, fuel: fullTank}
}

func (r *resolver) count(k key) int {
	r.read[k] = struct{}{}
	return len(r.postings(k))
}

func (r *resolver) files(k key) []*file {
	r.read[k] = struct{}{}
	return r.filesWith(k)
}

// within returns one file's definitions under a key.
func (r *resolver) within(f *file, k key) (refs []ref) {
	if f != r.own {
		r.read[k] = struct{}{}
	}
	for _, i := range f.defs(k) {
		if d := (ref{f, i}); d.def().Kind != syntax.Import || !slices.Contains(r.active, d) {
			refs = append(refs, d)
		}
	}
	return refs
}

// anywhere returns every shared definition under a key.
func (r *resolver) anywhere(k key) []ref {
	r.read[k] = struct{}{}
	return r.shared.get(k, func() (refs []ref) {
		for _, f := range r.filesWith(k) {
			for _, i := range f.defs(k) {
				if d := (ref{f, i}); d.shared() {
					refs = append(refs, d)
				}
			}
		}
		return refs
	})
}

// following runs fn with d marked as active, unless it already is.
func (r *resolver) following(d ref, fn func()) {
	if r.fuel > 0 && !slices.Contains(r.active, d) {
		r.active = append(r.active, d)
		fn()
		r.active = r.active[:len(r.active)-1]
	}
}

// eval returns what a chain means inside a definition.
func (r *resolver) eval(at ref, chain syntax.Chain) value {
	before, step, argument := chain.Cut()
	if step == 0 {
		return r.root(at, argument)
	}
	return r.step(r.eval(at, before), step, argument)
}

func (r *resolver) step(v value, step byte, argument string) value {
	if step == syntax.Result {
		return r.result(r.exported(v), argument).doubted(v.unsure)
	}
	v = r.settle(v)
	switch step {
	case syntax.Member:
		return r.member(v, argument).doubted(v.unsure)
	case syntax.Element:
		return r.element(v).doubted(v.unsure)
	case syntax.Super:
		if v.is == isInstance {
			for _, base := range r.bases(v.refs[0]) {
				return value{is: isInstance, refs: []ref{base}}
			}
		}
		return outside
	case syntax.List:
		v.lists++
	}
	switch v.is {
	case isNamed:
		v.is = isInstance
	case isModule:
		v.is = isOutside
	}
	return v
}

// settle replaces a variable by what it holds, and leaves one candidate.
func (r *resolver) settle(v value) value {
	if v.is != isNamed {
		return v
	}
	i := max(0, slices.IndexFunc(v.refs, func(d ref) bool { return !d.def().Kind.IsCallable() && !slices.Contains(r.active, d) }))
	if !v.refs[i].def().Kind.IsValue() {
		if v.refs = v.refs[i : i+1]; v.refs[0].def().Kind == syntax.Module {
			return moduleAt(v.refs[0].file, v.refs[0].inside()).doubted(v.unsure)
		}
		return v
	}
	// A field may be set in several places, of which only some tell its type.
	for _, d := range v.refs[i:] {
		if held := r.meaningOf(d); held.is != isUnknown && d.def().Kind.IsValue() {
			return r.settle(held).doubted(v.unsure)
		}
	}
	if v.refs[i].Modules == syntax.NodeModules { // an object, with its methods inside the variable
		return value{is: isInstance, refs: v.refs[i : i+1], unsure: v.unsure}
	}
	return unknown
}

// meaningOf returns what a variable holds, or what a type or an import stands for.
func (r *resolver) meaningOf(d ref) value {
	v, known := r.values[d]
	if def := d.def(); !known && len(def.Types) > 0 {
		r.following(d, func() {
			if def.Module != "" {
				v = r.imported(d)
			} else if v = r.eval(d, def.Types[0]); def.Kind != syntax.Import {
				v = r.settle(v)
			}
			r.values[d] = v
		})
	}
	return v
}

func (r *resolver) imported(d ref) value {
	if d.system.locate == nil {
		return outside
	}
	module, member := d.def().Module, strings.TrimPrefix(string(d.def().Types[0]), string(syntax.Member))
	python := d.Modules == syntax.PythonModules
	if python && member == "" && strings.HasPrefix(module, d.def().Name+".") {
		module = d.def().Name // `import a.b` binds a
	}
	v := d.system.locate(r, d.file, module)
	if member == "" {
		return v
	} else if python && v.is == isOutside { // a package without __init__.py
		return d.system.locate(r, d.file, module+"."+member)
	}
	if found := r.step(v, syntax.Member, member); found.is != isOutside || member != "default" {
		return found
	}
	return v // a CommonJS module is its own default
}

// exported replaces a CommonJS module by what it assigned to module.exports, if anything.
func (r *resolver) exported(v value) value {
	if v.is == isModule && v.seenBy.Modules == syntax.NodeModules {
		if whole := r.inModule(v.seenBy, v.module, "exports"); whole.is == isNamed {
			return whole.doubted(v.unsure)
		}
	}
	return v
}

func (r *resolver) result(callee value, which string) value {
	if callee.is == isNamed {
		for _, d := range callee.refs {
			if !d.def().Kind.IsCallable() {
				continue
			}
			n, v := 0, unknown
			if which != "" {
				n = int(which[0] - '0')
			}
			if results := d.def().Types; n < len(results) {
				r.following(d, func() { v = r.settle(r.eval(d, results[n])) })
			}
			return v
		}
	}
	switch v := r.settle(callee); {
	case v.is == isNamed && v.refs[0].def().Kind.IsType(): // a constructor or a conversion
		v.is = isInstance
		return v
	case v.is == isInstance && v.refs[0].Modules == syntax.PythonModules: // super(), cls()
		return v
	case v.is == isOutside, v.is == isHandedOn, v.is == isModule:
		return value{is: isHandedOn}
	}
	return unknown
}

func (r *resolver) element(v value) value {
	switch {
	case v.lists > 0:
		v.lists--
		return v
	case v.is == isNamed: // type arguments
		return v
	case v.is == isInstance && v.refs[0].def().Kind == syntax.Type:
		found := unknown
		if under := r.meaningOf(v.refs[0]); under.lists > 0 || under.is == isNamed {
			r.following(v.refs[0], func() { found = r.element(r.step(under, syntax.Instance, "")) })
		}
		return found
	case v.is == isInstance && v.refs[0].Modules == syntax.CLinkage: // a pointer
		return v
	case v.is == isOutside, v.is == isHandedOn:
		return value{is: isHandedOn}
	}
	return unknown
}

// root looks a name up through the scopes around a definition.
func (r *resolver) root(at ref, name string) value {
	switch syntax.Chain(name) {
	case syntax.Unknown, "":
		return unknown
	case syntax.Outside:
		return outside
	case syntax.Self:
		return r.self(at)
	case syntax.Unnamed:
		if at.i >= 0 && at.def().Kind == syntax.Field {
			at = at.parent()
		}
		if at.i < 0 {
			return unknown
		}
		return value{is: isInstance, refs: []ref{at}}
	}
	for scope := at; scope.i >= 0; scope = scope.parent() {
		var v value
		switch d := scope.def(); {
		case d.Kind == syntax.Module:
			v = r.inModule(scope.file, scope.inside(), name)
		case d.Kind.IsType() && scope.ImplicitSelf:
			v = r.inType(scope, name)
		case d.Kind.IsCallable():
			if v = r.inFunction(scope, name); v.is == isUnknown && d.Owner != "" && scope.ImplicitSelf {
				if v = r.member(r.settle(r.eval(scope.parent(), d.Owner)), name); v.is != isNamed {
					v = unknown
				}
			}
		}
		// A constructor has the name of its class.
		if v.is != isUnknown && (v.is != isNamed || !v.refs[0].isConstructor(name)) {
			return v
		}
	}
	if v := r.inModule(at.file, at.home, name); v.is != isUnknown {
		return v
	} else if len(name) == 1 && 'A' <= name[0] && name[0] <= 'Z' {
		return unknown // by convention a type parameter
	} else if at.system.global != nil {
		return at.system.global(r, at, name)
	}
	return outside
}

func (d ref) isConstructor(name string) bool {
	_, class := lastTwo(d.def().Scope)
	return d.ImplicitSelf && d.def().Kind == syntax.Method && class == name
}

func (r *resolver) self(at ref) value {
	for ; at.i >= 0; at = at.parent() {
		d := at.def()
		if d.Owner != "" {
			if v := r.settle(r.eval(at.parent(), d.Owner)); v.is == isNamed {
				v.is = isInstance
				return v
			}
		}
		if d.Kind.IsType() || d.Kind.IsValue() && d.Parent < 0 && at.Modules == syntax.NodeModules {
			return value{is: isInstance, refs: []ref{at}}
		}
	}
	return unknown
}

func (r *resolver) inFunction(f ref, name string) value {
	if f.file == r.own && (f.i+1 == len(f.Defs) || f.Defs[f.i+1].Parent < f.i && f.Defs[f.i+1].Kind != syntax.Field) {
		return unknown // nothing is defined in it
	}
	inner := only(r.within(f.file, f.memberKey(f.inside(), name)), func(d ref) bool {
		return d.def().Kind != syntax.Field && d.def().Kind != syntax.Method // of an unnamed type
	})
	if v := r.choose(f.file, inner); v.is != isUnknown {
		return v
	}
	return r.throughWildcards(r.within(f.file, f.memberKey(f.inside(), syntax.Everything)), name)
}

// lookup finds a name in a namespace: in one file if it is defined there, and else in any.
func (r *resolver) lookup(from *file, namespace, name string) []ref {
	r.fuel--
	k := from.memberKey(namespace, name)
	own := r.within(from, k)
	// A Go type may be defined once for each platform, so the file that it was found in proves nothing.
	if slices.ContainsFunc(own, func(d ref) bool { return !d.def().Declaration && (from == r.own || d.def().Owner == "") }) {
		return own
	}
	for _, d := range r.anywhere(k) {
		if d.file != from && (d.def().Kind != syntax.Import || !slices.Contains(r.active, d)) {
			own = append(own, d)
		}
	}
	return own
}

func (r *resolver) inModule(from *file, namespace, name string) value {
	if v := r.choose(from, r.lookup(from, namespace, name)); v.is != isUnknown {
		return v
	}
	return r.throughWildcards(r.lookup(from, namespace, syntax.Everything), name)
}

func (r *resolver) throughWildcards(imports []ref, name string) (v value) {
	for _, d := range imports {
		source := r.settle(r.meaningOf(d))
		r.following(d, func() {
			switch source.is {
			case isModule:
				v = r.inModule(source.seenBy, source.module, name)
			case isNamed:
				v = r.inType(source.refs[0], name)
			}
		})
		if v.is != isUnknown {
			break
		}
	}
	return v
}

// member returns a member of a settled value.
func (r *resolver) member(v value, name string) value {
	switch {
	case v.lists > 0:
		return outside
	case v.is == isModule && name == "super" && v.seenBy.Modules == syntax.RustCrates:
		return moduleAt(v.seenBy, outerModule(v.module))
	case v.is == isModule:
		if found := r.inModule(v.seenBy, v.module, name); found.is != isUnknown {
			return found
		} else if v.seenBy.system.nested {
			return moduleAt(v.seenBy, syntax.Join(v.module, name))
		} else if whole := r.settle(r.exported(v)); whole.is == isNamed || whole.is == isInstance {
			if found := r.inType(whole.refs[0], name); found.is != isUnknown {
				return found
			}
		}
		return outside
	case v.is == isNamed, v.is == isInstance:
		if found := r.inType(v.refs[0], name); found.is != isUnknown || !v.refs[0].def().Kind.IsType() {
			return found
		}
		return value{is: isHandedOn}
	}
	return value{is: v.is}
}

// inType looks for a member in a type, and then in what it inherits or embeds.
func (r *resolver) inType(t ref, name string) (v value) {
	if v = r.choose(t.file, r.lookup(t.file, t.inside(), name)); v.is != isUnknown {
		return v
	}
	for _, impl := range r.impls(t) {
		if v = r.choose(impl.file, r.within(impl.file, impl.memberKey(impl.inside(), name))); v.is != isUnknown {
			return v
		}
	}
	bases := r.bases(t)
	if t.Modules == syntax.GoPackages && slices.ContainsFunc(t.def().Bases, func(b syntax.Chain) bool { return b.Name() == name }) {
		v = outside
		if i := slices.IndexFunc(bases, func(b ref) bool { return b.def().Name == name }); i >= 0 {
			v = value{is: isInstance, refs: bases[i : i+1]} // an embedded field
		}
		return v
	}
	r.following(t, func() {
		for i := 0; i < len(bases) && v.is == isUnknown; i++ {
			v = r.inType(bases[i], name)
		}
	})
	return v
}

// impls returns the blocks that add to a type.
func (r *resolver) impls(t ref) (impls []ref) {
	if t.Modules != syntax.RustCrates || t.def().Kind == syntax.Impl {
		return nil
	}
	for _, impl := range r.anywhere(implKey(t.def().Name)) {
		r.following(impl, func() {
			if owner := r.eval(impl.parent(), impl.def().Owner); slices.Contains(owner.refs, t) {
				impls = append(impls, impl)
			}
		})
	}
	return impls
}

// bases returns the types whose members a type has too.
func (r *resolver) bases(t ref) (bases []ref) {
	add := func(v value) {
		if v = r.settle(v); v.is == isNamed && v.lists == 0 && v.refs[0].def().Kind.IsType() {
			bases = append(bases, v.refs[0])
		}
	}
	if t.def().Kind == syntax.Type {
		add(r.meaningOf(t))
	}
	for _, d := range append(r.impls(t), t) {
		r.following(d, func() {
			for _, base := range d.def().Bases {
				add(r.eval(d.parent(), base))
			}
		})
	}
	return bases
}

// choose narrows the definitions of one name to those that from most likely means.
func (r *resolver) choose(from *file, refs []ref) value {
	if len(refs) == 0 {
		return unknown
	}
	v := value{is: isNamed, refs: refs}
	if len(refs) > 1 {
		v.refs = prefer(v.refs, func(d ref) bool { return d.def().Kind != syntax.Import })
		v.refs = prefer(v.refs, func(d ref) bool { return !d.def().Declaration })
		if from.Modules == syntax.CLinkage {
			v.refs = prefer(v.refs, func(d ref) bool { return r.includes(from, d.file) })
		}
		v.unsure = v.refs[0].file != v.refs[len(v.refs)-1].file && v.refs[0].def().Kind != syntax.Module
		v.refs = nearest(from, v.refs, func(d ref) *file { return d.file })
	}
	if v.refs[0].def().Kind == syntax.Import {
		if v = r.meaningOf(v.refs[0]); v.is == isUnknown {
			return outside
		}
	}
	return v
}

// includes reports whether from includes a header, or the header of a source file.
func (r *resolver) includes(from, f *file) bool {
	name := path.Base(stem(f.path))
	return from == f || slices.ContainsFunc([]string{".h", ".hpp", ".hh", ".hxx"}, func(extension string) bool {
		return len(r.within(from, from.memberKey("", "<"+name+extension+">"))) > 0
	})
}

// prefer returns the refs that pass a test, or all of them if none does.
func prefer(refs []ref, test func(ref) bool) []ref {
	if passed := only(refs, test); len(passed) > 0 {
		return passed
	}
	return refs
}

func only(refs []ref, test func(ref) bool) (passed []ref) {
	for _, d := range refs {
		if test(d) {
			passed = append(passed, d)
		}
	}
	return passed
}
