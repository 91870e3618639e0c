package recall

import (
	"strings"

	"sakur4/fabric"
)

const longestError = 240

var (
	// Some lack their first letter, so that they match in either case.
	errorMarks = []string{
		"rror: ", "rror[", "rror TS", "ERROR ", "ERROR:", "ERR! ", "xception: ", "panic: ", "fatal: ", "FATAL", "FAILED ", "--- FAIL",
		"command not found", "No such file or directory", "Permission denied", "onnection refused",
		"Segmentation fault", "already in use",
	}
	// Source code that raises or prints an error is not one.
	codeMarks = []string{`"`, "`", "//", "# ", "raise ", "throw ", "except ", "return ", "def ", "func ", "(error", ", error"}
)

// errorLine returns the first line of output that reports a failure, or "".
func errorLine(output string) string {
	for _, end := range ends(fabric.Readable(output), outputEnds) {
		for line := range strings.Lines(end) {
			if line = strings.TrimSpace(line[:min(len(line), longestError)]); reportsFailure(line) {
				return line
			}
		}
	}
	return ""
}

func reportsFailure(line string) bool {
	if line == "" || strings.ContainsAny(line[len(line)-1:], ";,{") {
		return false
	}
	if isDiagnostic(line) {
		return true
	}
	for _, mark := range errorMarks {
		if before, _, found := strings.Cut(line, mark); found {
			return !containsAny(before, codeMarks)
		}
	}
	return false
}

// isDiagnostic recognises a compiler's "file:line:column: message". grep puts no space before the text.
func isDiagnostic(line string) bool {
	position, message, _ := strings.Cut(line, ": ")
	file := strings.TrimRight(position, "0123456789:")
	return message != "" && message[0] != ' ' && strings.Count(position[len(file):], ":") == 2 &&
		strings.Contains(file, ".") && !strings.Contains(file, " ")
}
