package cortex

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/git-pkgs/gitignore"

	"sakur4/cortex/syntax"
)

// largestFile is the limit beyond which a file is data, whatever its name.
const largestFile = 4 << 20

// A tree is what a walk found.
type tree struct {
	mu          sync.Mutex
	files       []entry // with only a path and a stamp
	unreadable  []Skipped
	unsupported int
	entries     int
}

// walk lists the files to index, by path. It follows no link, and the root would refuse one that leads out.
func walk(ctx context.Context, root *os.Root) (*tree, error) {
	t := new(tree)
	var group sync.WaitGroup
	spare := make(chan struct{}, workers()-1)
	var visit func(dir string, rules ignoreRules)
	visit = func(dir string, rules ignoreRules) {
		folders, rules := t.list(root, dir, rules)
		for _, folder := range folders {
			select {
			case <-ctx.Done():
			case spare <- struct{}{}:
				group.Go(func() { visit(folder, rules); <-spare })
			default:
				visit(folder, rules)
			}
		}
	}
	visit(".", ignoreRules{}.with(root, ".git/info/exclude", "."))
	group.Wait()
	slices.SortFunc(t.files, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	return t, ctx.Err()
}

// list adds one folder's files. It returns its subfolders, and the rules that hold in them.
func (t *tree) list(root *os.Root, dir string, rules ignoreRules) (folders []string, _ ignoreRules) {
	var infos []fs.FileInfo
	folder, err := root.Open(dir)
	if err == nil {
		infos, err = folder.Readdir(0)
		_ = folder.Close()
	}
	if slices.ContainsFunc(infos, func(info fs.FileInfo) bool { return info.Name() == ".gitignore" }) {
		rules = rules.with(root, path.Join(dir, ".gitignore"), dir)
	}

	var files []entry
	unsupported := 0
	for _, info := range infos {
		switch name, full := info.Name(), path.Join(dir, info.Name()); {
		case name[0] == '.', name == "node_modules", rules.ignore(full, info.IsDir()):
		case info.IsDir():
			folders = append(folders, full)
		case info.Mode().IsRegular() && syntax.For(name) != nil:
			files = append(files, entry{path: full, stamp: stamp(info)})
		default:
			unsupported++
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.files, t.unsupported, t.entries = append(t.files, files...), t.unsupported+unsupported, t.entries+len(infos)
	if err != nil {
		t.unreadable = append(t.unreadable, Skipped{dir, cause(err)})
	}
	return folders, rules
}

// ignoreRules are the files of patterns that hold in a folder, the outermost first.
type ignoreRules struct {
	files   [][2]string // each one's text and folder
	matcher *gitignore.Matcher
}

// with returns the rules and those of one more file. Other folders share the old matcher, so it makes a new one.
func (r ignoreRules) with(root *os.Root, file, dir string) ignoreRules {
	text, _ := readText(root, file)
	if dir == "." {
		dir = ""
	}
	r = ignoreRules{append(slices.Clip(r.files), [2]string{text, dir}), gitignore.New("")}
	for _, file := range r.files {
		r.matcher.AddPatterns([]byte(file[0]), file[1])
	}
	return r
}

func (r ignoreRules) ignore(name string, isDir bool) bool { return r.matcher.MatchPath(name, isDir) }

// readText returns a file's normalized text, or why it has none.
func readText(root *os.Root, name string) (text, problem string) {
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a pipe would wait for its writer
	if err != nil {
		return "", cause(err)
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return "", cause(err)
	case !info.Mode().IsRegular():
		return "", "not a regular file"
	case info.Size() > largestFile:
		return "", "larger than 4 MiB"
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := data.ReadFrom(f); err != nil {
		return "", cause(err)
	}
	text, ok := syntax.Normalize(data.Bytes())
	if !ok {
		return "", "binary"
	}
	return text, ""
}

func cause(err error) string {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return err.Error()
}

// stamp digests what changes when a file does. It is 0 for a file that was written so recently that another write
// could fall in the same tick of a coarse clock.
func stamp(info fs.FileInfo) uint64 {
	if age := time.Since(info.ModTime()); age.Abs() < 2*time.Second {
		return 0
	}
	const prime = 0x9e3779b97f4a7c15
	return ((uint64(info.Size())*prime+uint64(info.ModTime().UnixNano()))*prime + uint64(changeTime(info))) | 1<<63
}
