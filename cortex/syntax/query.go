package syntax

// #include <stdlib.h>
// #include "scan.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"

	_ "github.com/tree-sitter/go-tree-sitter" // the C library
)

// A role is what a capture's name asks for.
type role uint8

// A capture named after a [Kind] marks a definition. These describe it, or a local variable, or an import.
const (
	none        role = iota
	name             // also keeps an identifier from counting as a use
	declarator       // in place of name: C's way to spell one, which also tells a function from a variable
	body             // where the signature ends; for a variable, where it takes effect
	owner            // the receiver's type
	of               // the declared type
	many             // the type of each of its elements
	value            // what it is given, if its type is not declared
	each             // the collection whose elements it is given
	source           // the module that an import names
	alias            // the name that an import binds
	object           // what an expression is built on
	declaration      // it has its body elsewhere
	unscoped         // it belongs to the scope around its parent
	subject          // the node of the match's own role, which is one of those below
	parts

	definition
	returns // a result of the definition around it
	base    // a supertype of the type around it
	packageName
	importOne
	importDefault
	importAll
	importGroup // a prefix for the imports in it
	scope       // of local variables
	closure     // a scope in which every variable is local
	local       // one name, or a pattern of several
	use
	key // a use, though another pattern took it for a name

	// The expressions. Where two match one node, the earlier pattern wins.
	call
	member
	element
	same     // has its object's type
	instance // of the type that is its object
	list
	literal
	unnamed // a type
)

var roles = map[string]role{
	"name": name, "declarator": declarator, "body": body, "owner": owner, "of": of, "many": many, "value": value,
	"each": each, "source": source, "alias": alias, "object": object, "declaration": declaration, "unscoped": unscoped,
	"returns": returns, "base": base, "package": packageName, "import": importOne, "import.default": importDefault,
	"import.all": importAll, "import.group": importGroup, "scope": scope, "closure": closure, "local": local, "use": use,
	"call": call, "member": member, "element": element, "same": same, "new": instance, "list": list, "literal": literal,
	"unnamed": unnamed, "key": key,
}

// A span is a range of bytes. The zero span stands for a capture that is absent.
type span struct{ start, end uint32 }

func (s span) ok() bool { return s.end > s.start }

// A match is one pattern's captures.
type match struct {
	role    role
	kind    Kind
	pattern uint16
	spans   [parts]span
}

// A query is compiled once and never freed. It is safe for concurrent use.
type query struct {
	grammar  unsafe.Pointer
	compiled *C.TSQuery
	roles    []role // by capture id
	kinds    []Kind
	allowed  [][]string // by pattern: what #any-of? lets the capture whose name starts with _ be
}

var useArena = sync.OnceFunc(func() { C.sakur4_use_arena() })

func newQuery(grammar unsafe.Pointer, source string) (*query, error) {
	useArena()
	var size C.uint32_t
	var problem C.int
	q := &query{grammar: grammar, compiled: C.ts_query_new(grammar, chars(source), C.uint32_t(len(source)), &size, &problem)}
	if q.compiled == nil {
		return nil, fmt.Errorf("tree-sitter refused a query with error %d at %.60q", problem, source[size:])
	}
	for id := range C.ts_query_capture_count(q.compiled) {
		capture := C.GoString(C.ts_query_capture_name_for_id(q.compiled, id, &size))
		r, kind := roles[capture], slices.Index(kindNames[:Import], capture)
		if kind > 0 {
			r = definition
		} else if r == none && !strings.HasPrefix(capture, "_") {
			return nil, fmt.Errorf("a query has the unknown capture @%s", capture)
		}
		q.roles, q.kinds = append(q.roles, r), append(q.kinds, Kind(max(kind, 0)))
	}
	q.allowed = make([][]string, C.ts_query_pattern_count(q.compiled))
	for pattern := range q.allowed {
		first := C.ts_query_predicates_for_pattern(q.compiled, C.uint32_t(pattern), &size)
		if steps := unsafe.Slice(first, size); len(steps) > 0 {
			for _, step := range steps[2 : len(steps)-1] { // after the predicate's name and its capture
				q.allowed[pattern] = append(q.allowed[pattern], C.GoString(C.ts_query_string_value_for_id(q.compiled, step.value_id, &size)))
			}
		}
	}
	return q, nil
}

func chars(s string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(s))) }

// ErrTooSlow is returned for a text that takes many times longer to parse than code does.
var ErrTooSlow = errors.New("too slow to parse")

// matches calls found with each match in text. It may not keep its argument.
func (q *query) matches(text string, found func(*match)) error {
	const secondsPerFile, secondsPerByte = 1, 3e-6
	scan := C.sakur4_scan(q.grammar, q.compiled, chars(text), C.uint32_t(len(text)), C.double(secondsPerFile+secondsPerByte*float64(len(text))))
	defer C.free(unsafe.Pointer(scan.captures))
	if !scan.complete {
		return ErrTooSlow
	}
	var m match
	for rest := unsafe.Slice(scan.captures, scan.count); len(rest) > 0; rest = rest[rest[0].count:] {
		m = match{pattern: uint16(rest[0].pattern)}
		allowed := true
		for _, c := range rest[:rest[0].count] {
			switch r, at := q.roles[c.id], (span{uint32(c.start), uint32(c.end)}); {
			case r == none:
				allowed = slices.Contains(q.allowed[m.pattern], text[at.start:at.end])
			case r < parts:
				m.spans[r] = at
			default:
				m.role, m.kind, m.spans[subject] = r, q.kinds[c.id], at
			}
		}
		if allowed {
			found(&m)
		}
	}
	return nil
}
