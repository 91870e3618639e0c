package ledger

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for name, c := range map[string]struct {
		output, summary string
		facts           []string
	}{
		"json": {`{"db":{"port":8443,"hosts":["a","b"],"tags":[]},"ok":true}`, "5 json",
			[]string{"db.port = 8443", `db.hosts[0] = "a"`, `db.hosts[1] = "b"`, "db.tags = []", "ok = true"}},
		"json lines":            {"{\"id\":1}\n{\"id\":2}\n", "2 json", []string{"[0].id = 1", "[1].id = 2"}},
		"numbered json":         {"     1→{\n     2→  \"port\": 80\n     3→}\n", "1 json", []string{"port = 80"}},
		"a file with an output": {`{"output":"dist","port":80}`, "2 json", []string{`output = "dist"`, "port = 80"}},
		"csv": {"name,port\nweb,80\n\"db, main\",5432\n", "4 csv",
			[]string{"columns = name, port", "rows = 2", "name: web = port: 80", "name: db, main = port: 5432"}},
		"tsv": {"id\tstate\n7\topen\n", "3 csv", []string{"columns = id, state", "rows = 1", "id: 7 = state: open"}},
		"response": {"HTTP/1.1 301 Moved\nLocation: /v2\n\nHTTP/2 200\nETag: abc\n\n{\"n\":1}", "4 headers, 1 json",
			[]string{"status = 301 Moved", "Location = /v2", "status = 200", "ETag = abc", "n = 1"}},
		"headers": {"title:\tCrash\nstate:\tOPEN\nlabels:\n--\nIt fails.", "2 headers", []string{"title = Crash", "state = OPEN"}},
		"diff": {"commit 1\n\ndiff --git a/x.sql b/x.sql\n--- a/x.sql\n+++ b/x.sql\n@@ -1,2 +1,3 @@\n a\n--- old comment\n+++ new\n+b\n" +
			"--- a/y\n+++ /dev/null\n@@ -1 +0,0 @@\n-y\n--- /dev/null\n+++ b/z\n@@ -0,0 +1 @@\n+z\n", "3 diff",
			[]string{"x.sql = changed, +2 -1 lines", "y = deleted, +0 -1 lines", "z = created, +1 -0 lines"}},
		"exit first":         {"Exit code 2\nno rule to make target", "1 exit", []string{"exit code = 2"}},
		"exit last":          {"FAIL\n\nCommand exited with code 1", "1 exit", []string{"exit code = 1"}},
		"exit in tags":       {"<returncode>0</returncode>\n<output>\n{\"a\":1}\n</output>", "1 exit, 1 json", []string{"exit code = 0", "a = 1"}},
		"exit in json":       {`{"output":"[3]\n","metadata":{"exit_code":0,"duration_seconds":0.1}}`, "1 exit, 1 json", []string{"exit code = 0", "[0] = 3"}},
		"exit in a preamble": {"Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 3\nOutput:\nboom", "1 exit", []string{"exit code = 3"}},
		"prose":              {"Well, that went badly today.\nStill, we go on.", "none", nil},
		"code":               {"f(a, b)\ng(c, d)\n\treturn exitCode(1)", "none", nil},
		"one heading":        {"error: it broke\nand stayed broken", "none", nil},
		"broken json":        {`{"a":1,`, "none", nil},
		"ragged":             {"a,b\n1,2,3\n", "none", nil},
	} {
		for _, output := range []string{c.output, "\uFEFF" + c.output, strings.ReplaceAll(c.output, "\n", "\r\n")} {
			facts := Parse(output)
			var got []string
			for _, fact := range facts {
				got = append(got, fact.String())
			}
			if !slices.Equal(got, c.facts) || facts.Summary() != c.summary {
				t.Errorf("%s: %q gives %q (%s), want %q (%s)", name, output, got, facts.Summary(), c.facts, c.summary)
			}
		}
	}
}

func TestParseIsBounded(t *testing.T) {
	const depth = 100_000
	for name, output := range map[string]string{
		"deep":    strings.Repeat("[", depth) + strings.Repeat("]", depth),
		"endless": strings.Repeat("[", 200*depth),
		"wide":    "[" + strings.Repeat("1,", depth) + "1]",
		"long":    fmt.Sprintf(`{%q:%q}`, strings.Repeat("k", depth), strings.Repeat("é", depth)),
		"rows":    "a,b\n" + strings.Repeat("1,2\n", depth),
	} {
		facts := Parse(output)
		if len(facts) > MostFacts || slices.ContainsFunc(facts, func(f Fact) bool { return len(f.String()) > 3*longestValue }) {
			t.Errorf("%s: %d facts, or one too long", name, len(facts))
		}
	}
}

func FuzzOutput(f *testing.F) {
	f.Add("--- a\n+++ b\n@@ -1 +1 @@\n-a\n+b\n", "1\ta\n2\tb\n", 0, 3)
	f.Add(`{"output":"a,b\n1,2","exit_code":0}`, "HTTP/1.1 200\nA: b\n\n[]", 2, 9)
	f.Fuzz(func(t *testing.T, before, after string, start, from int) {
		if facts := Parse(before); len(facts) > MostFacts {
			t.Errorf("%d facts", len(facts))
		}
		old, _ := WholeFile("f").Showed(before)
		now, _ := Read{Path: "f", From: from & 15}.Showed(after)
		start = min(start&255, len(old.Body))
		Compare(old, now).Check(start, min(start+20, len(old.Body)), 100)
		if verdict, _ := Compare(old, old).Check(start, len(old.Body), 100); verdict == Changed {
			t.Error("a reading differs from itself")
		}
	})
}
