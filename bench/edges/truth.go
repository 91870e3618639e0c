package main

import (
	"context"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"

	"sakur4/cortex"
)

type call struct{ from, to cortex.End }

// truth is what the type checker knows of a tree.
type truth struct {
	root    string
	fset    *token.FileSet
	files   map[string]bool
	calls   map[call]bool
	dynamic map[call]bool // real calls, but of an interface's method
}

func typeCheck(ctx context.Context, root string) (*truth, error) {
	t := &truth{root, token.NewFileSet(), map[string]bool{}, map[call]bool{}, map[call]bool{}}
	loaded, err := packages.Load(&packages.Config{Context: ctx, Dir: root, Fset: t.fset, Tests: true, Mode: packages.LoadAllSyntax}, "./...")
	if err != nil {
		return nil, err
	}
	for _, p := range loaded {
		if p.IllTyped {
			continue // such as one whose dependencies are not at hand
		}
		for _, file := range p.Syntax {
			if path, inside := t.path(file.Package); inside {
				t.files[path] = true
				for _, declaration := range file.Decls {
					t.addDeclaration(p.TypesInfo, path, declaration)
				}
			}
		}
	}
	if len(t.calls) == 0 {
		return nil, fmt.Errorf("no package in %s could be type-checked", root)
	}
	return t, nil
}

// path returns a position's file, from the root. What cgo or the test runner made is outside.
func (t *truth) path(at token.Pos) (string, bool) {
	path, err := filepath.Rel(t.root, t.fset.PositionFor(at, false).Filename)
	return filepath.ToSlash(path), err == nil && filepath.IsLocal(path)
}

func (t *truth) addDeclaration(info *types.Info, file string, declaration ast.Decl) {
	switch d := declaration.(type) {
	case *ast.FuncDecl:
		t.addCalls(info, cortex.End{File: file, Name: name(info.Defs[d.Name])}, d)
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			if value, ok := spec.(*ast.ValueSpec); ok {
				t.addCalls(info, cortex.End{File: file, Name: name(info.Defs[value.Names[len(value.Names)-1]])}, value)
			}
		}
	}
}

func (t *truth) addCalls(info *types.Info, from cortex.End, code ast.Node) {
	for node := range ast.Preorder(code) {
		site, ok := node.(*ast.CallExpr)
		if !ok {
			continue
		}
		if callee, ok := typeutil.Callee(info, site).(*types.Func); ok {
			file, inside := t.path(callee.Pos())
			if c := (call{from, cortex.End{File: file, Name: name(callee.Origin())}}); inside && typeutil.StaticCallee(info, site) != nil {
				t.calls[c] = true
			} else if inside {
				t.dynamic[c] = true
			}
		}
	}
}

// name returns a declaration's name in its file, as the code graph spells it.
func name(o types.Object) string {
	if o == nil || o.Name() == "_" {
		return ""
	}
	if f, ok := o.(*types.Func); ok && f.Signature().Recv() != nil {
		receiver := f.Signature().Recv().Type()
		if pointer, ok := receiver.(*types.Pointer); ok {
			receiver = pointer.Elem()
		}
		if named, ok := receiver.(interface{ Obj() *types.TypeName }); ok {
			return named.Obj().Name() + "::" + o.Name()
		}
	}
	return o.Name()
}
