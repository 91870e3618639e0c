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

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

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
	var visit func(dir string, rules []gitignore.Pattern)
	visit = func(dir string, rules []gitignore.Pattern) {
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
	visit(".", readRules(root, ".git/info/exclude", nil))
	group.Wait()
	slices.SortFunc(t.files, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	return t, ctx.Err()
}

// list adds one folder's files. It returns its subfolders, and the rules that hold in them.
func (t *tree) list(root *os.Root, dir string, rules []gitignore.Pattern) (folders []string, _ []gitignore.Pattern) {
	var infos []fs.FileInfo
	folder, err := root.Open(dir)
	if err == nil {
		infos, err = folder.Readdir(0)
		_ = folder.Close()
	}
	var segments []string
	if dir != "." {
		segments = strings.Split(dir, "/")
	}
	if slices.ContainsFunc(infos, func(info fs.FileInfo) bool { return info.Name() == ".gitignore" }) {
		rules = slices.Concat(rules, readRules(root, path.Join(dir, ".gitignore"), segments))
	}
	ignored, segments := gitignore.NewMatcher(rules), append(segments, "")

	var files []entry
	unsupported := 0
	for _, info := range infos {
		name := info.Name()
		segments[len(segments)-1] = name
		switch {
		case name[0] == '.', name == "node_modules", ignored.Match(segments, info.IsDir()):
		case info.IsDir():
			folders = append(folders, path.Join(dir, name))
		case info.Mode().IsRegular() && syntax.For(name) != nil:
			files = append(files, entry{path: path.Join(dir, name), stamp: stamp(info)})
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

func readRules(root *os.Root, file string, domain []string) (rules []gitignore.Pattern) {
	text, _ := readText(root, file)
	for line := range strings.SplitSeq(text, "\n") {
		if strings.TrimSpace(line) != "" && line[0] != '#' {
			rules = append(rules, gitignore.ParsePattern(strings.ReplaceAll(line, "[!", "[^"), domain))
		}
	}
	return rules
}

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
