package workload

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var (
	packages = strings.Fields("billing catalog dispatch ledger notify routing stock tariff tracking warehouse")
	verbs    = strings.Fields("apply build check close count fetch flush load merge parse queue refund renew reserve resolve scan settle split update verify")
	aspects  = strings.Fields("active batch cached daily draft expired foreign held local open partial pending primary remote stale urgent")
	nouns    = strings.Fields("account address carrier coupon crate customer depot discount driver invoice label manifest order pallet parcel payment quota receipt route shelf shipment supplier voucher zone")
	fields   = strings.Fields("Amount Attempts Currency Deadline ID Owner Priority Region Status Version Volume Weight")

	statements = []string{
		"\t<noun>, err := <call>(ctx, in.<field>)\n\tif err != nil {\n\t\treturn out, fmt.Errorf(\"<verb> <aspect> <noun>: %w\", err)\n\t}",
		"\tif in.<field> > limits.<field>*<number> {\n\t\treturn out, errors.New(\"<aspect> <noun> is over its <noun> limit\")\n\t}",
		"\tfor _, <noun> := range in.<field> {\n\t\tout.<field> += <call>(ctx, <number>)\n\t}",
		"\t// A <noun> stays <aspect> until we <verb> its <noun>.",
		"\tout.<field> = max(out.<field>, in.<field>+<number>)",
		"\tslog.Debug(\"<verb> <noun>\", \"<aspect>\", in.<field>, \"<noun>\", out.<field>)",
		"\tdefer <call>(ctx, out.<field>)",
	}
)

// A repo is a made-up Go service. Its code looks right and means nothing.
type repo struct {
	dice
	files []*file
}

type file struct {
	path  string
	funcs []string
	lines []string
}

func newRepo(d dice) *repo {
	r := &repo{dice: d}
	for _, pkg := range packages {
		for _, i := range d.Perm(len(nouns))[:6] {
			f := &file{path: fmt.Sprintf("internal/%s/%s.go", pkg, nouns[i]), lines: []string{"package " + pkg, ""}}
			for range d.size(7, 60) {
				f.funcs = append(f.funcs, d.pick(verbs)+title(d.pick(aspects))+title(nouns[i]))
			}
			r.files = append(r.files, f)
		}
	}
	for _, f := range r.files {
		r.write(f)
	}
	return r
}

func (r *repo) write(f *file) {
	words := r.words(f)
	for _, name := range f.funcs {
		code := []string{
			words.fill("// " + name + " is called to <verb> each <aspect> <noun> of a <noun>."),
			"func " + name + "(ctx context.Context, in Request) (out Result, err error) {",
		}
		for range 1 + r.size(3, 12) {
			code = append(code, words.fill(r.pick(statements)))
		}
		f.lines = append(f.lines, strings.Split(strings.Join(code, "\n")+"\n\treturn out, nil\n}\n", "\n")...)
	}
}

// words is the vocabulary for writing in, or about, one file.
func (r *repo) words(f *file) lexicon {
	return lexicon{
		"verb": r.oneOf(verbs), "aspect": r.oneOf(aspects), "noun": r.oneOf(nouns), "field": r.oneOf(fields),
		"func":   r.oneOf(f.funcs),
		"path":   func() string { return f.path },
		"number": func() string { return strconv.Itoa(r.size(40, 9000)) },
		"call": func() string {
			if r.IntN(3) == 0 {
				return r.pick(r.pick(r.files).funcs)
			}
			return r.pick(f.funcs)
		},
	}
}

// grep returns the lines that hold text, and the files that they are in.
func (r *repo) grep(text string) (hits []string, files []*file) {
	for _, f := range r.files {
		for i, line := range f.lines {
			if strings.Contains(line, text) {
				hits, files = append(hits, fmt.Sprintf("%s:%d:%s", f.path, i+1, line)), append(files, f)
			}
		}
	}
	return hits, slices.Compact(files)
}

func title(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
