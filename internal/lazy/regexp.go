// Package lazy puts off work that would otherwise be done at every start of the process.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is a [regexp.Regexp] that is compiled when it is first used. Compiling
// all of the program's patterns at its start took a fifth of a short command's time.
type Regexp func() *regexp.Regexp

// MustCompile returns a Regexp, which panics on first use if the pattern is wrong.
func MustCompile(pattern string) Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// These are those of [regexp.Regexp]. Call the Regexp for any other method.

func (r Regexp) Find(b []byte) []byte                       { return r().Find(b) }
func (r Regexp) MatchString(s string) bool                  { return r().MatchString(s) }
func (r Regexp) FindStringSubmatch(s string) []string       { return r().FindStringSubmatch(s) }
func (r Regexp) ReplaceAllString(s, with string) string     { return r().ReplaceAllString(s, with) }
func (r Regexp) FindAllStringIndex(s string, n int) [][]int { return r().FindAllStringIndex(s, n) }
func (r Regexp) FindAllStringSubmatch(s string, n int) [][]string {
	return r().FindAllStringSubmatch(s, n)
}
