package cortex

import "context"

// Edge says that one symbol uses another.
type Edge struct {
	From, To  End
	Line      int // of the first such use
	Via       string
	Uncertain bool
}

// End is a symbol, by its file and its name there. The name of a file's top level is empty.
type End struct{ File, Name string }

// Edges returns every edge, by file.
func (g *Graph) Edges(ctx context.Context) (all []Edge, err error) {
	err = g.view(ctx, func(v *view) error {
		ends := map[target]End{}
		for _, e := range v.catalog() {
			for _, d := range v.file(e.id).symbols(func(ref) bool { return true }) {
				ends[d.target()] = End{d.path, d.def().Scoped()}
			}
		}
		all = nil
		for _, user := range v.catalog() {
			var l links
			decode(v.page(user.id.linksPage()), l.edgesLayout)
			for _, e := range l.edges {
				from := End{File: user.path}
				if e.from >= 0 {
					from.Name = v.file(user.id).Defs[e.from].Scoped()
				}
				all = append(all, Edge{from, ends[e.to], e.line, e.via.String(), e.uncertain})
			}
		}
		return nil
	})
	return all, err
}
