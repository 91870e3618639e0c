package ledger

import "testing"

func TestReadBy(t *testing.T) {
	for _, c := range []struct {
		tool, arguments string
		want            Read
	}{
		{"Read", `{"file_path":"/r/./a.go"}`, Read{"/r/a.go", 1, 0}},
		{"read", `{"filePath":"C:\\r\\a.go","offset":20,"limit":5}`, Read{"C:/r/a.go", 20, 5}},
		{"mcp__fs__read_text_file", `{"path":"a.go","head":3}`, Read{"a.go", 1, 3}},
		{"str_replace_editor", `{"command":"view","path":"a.go","view_range":[3,7]}`, Read{"a.go", 3, 5}},
		{"bash", `{"command":"cat ./a.go"}`, Read{"a.go", 1, 0}},
		{"bash", `{"command":"cd /r && head -n 30 'my file'"}`, Read{"/r/my file", 1, 30}},
		{"shell", `{"command":["zsh","-lc","nl -ba a.go | sed -n '5,9p'"],"workdir":"/r"}`, Read{"/r/a.go", 5, 5}},
		{"exec_command", `{"cmd":"sed -n 1,260p /r/a.go","workdir":"/x"}`, Read{"/r/a.go", 1, 260}},

		{"edit", `{"path":"a.go","oldText":"x"}`, Read{}},
		{"grep", `{"path":"a.go"}`, Read{}},
		{"locate", `{"path":"a.go"}`, Read{}},
		{"read_lints", `{"path":"a.go"}`, Read{}},
		{"read", `{"path":"a.log","tail":5}`, Read{}},
		{"bash", `{"command":"cat a.go b.go"}`, Read{}},
		{"bash", `{"command":"cat a.go | grep x"}`, Read{}},
		{"bash", `{"command":"cat *.go"}`, Read{}},
		{"bash", `{"command":"cat > a.go"}`, Read{}},
		{"bash", `not JSON`, Read{}},
	} {
		if got, ok := ReadBy(c.tool, c.arguments); ok != (c.want != Read{}) || ok && (got != c.want || !MayRead(c.tool)) {
			t.Errorf("%s %s: got %v, %v; want %v", c.tool, c.arguments, got, ok, c.want)
		}
	}
}

func TestReadAfter(t *testing.T) {
	for reply, want := range map[string]string{
		"THOUGHT: look.\n\n```bash\ncat src/a.py\n```\n":      "src/a.py",
		"<read_file>\n<path>src/a.py</path>\n</read_file>":    "src/a.py",
		"```bash\ncat a.py\n```\nThen:\n```bash\npytest\n```": "",
		"You could cat a.py": "",
	} {
		if got, _ := ReadAfter(reply); got.Path != want {
			t.Errorf("%q: got %q, want %q", reply, got.Path, want)
		}
	}
}

func TestShowed(t *testing.T) {
	const shows, gone, nothing = "shows", "gone", "nothing"
	for output, want := range map[string]string{
		"port = 80":                           shows,
		"":                                    shows,
		"If the file does not exist, make it": shows,
		"error: true\nlevel: 2\n":             shows,
		"<tool_use_error>File does not exist.</tool_use_error>":                     gone,
		"ENOENT: no such file or directory, access 'a'":                             gone,
		"cat: a: No such file or directory":                                         gone,
		`{"output":"sed: a: No such file or directory","metadata":{"exit_code":1}}`: gone,
		`{"content":"","total_lines":0,"error":"File not found: a"}`:                gone,
		"Error: permission denied":                                                  nothing,
		"File unchanged since last read. Refer to that result.":                     nothing,
		"[Old tool result content cleared]":                                         nothing,
	} {
		got := nothing
		if reading, ok := WholeFile("a").Showed(output); reading.Missing {
			got = gone
		} else if ok {
			got = shows
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", output, got, want)
		}
	}
}
