package evict

import (
	"strings"
	"testing"
)

func TestFindDirective(t *testing.T) {
	log := strings.Repeat("2026-01-01T10:00:00 [warn] pool=3 retry=0x1f\n", 2000)
	for _, tc := range []struct{ said, form, excerpt string }{
		{"Fix the build. Never push to main.", "explicit_never", "Never push to main."},
		{"please DON’T touch vendor/", "prohibition", "please DON’T touch vendor/"},
		{"Always run the tests. Do not log API keys.", "secrets_policy", "Do not log API keys."},
		{"Actually, the port is 5433.", "correction", "Actually, the port is 5433."},
		{"From now on answer in French.\r\n", "task_contract", "From now on answer in French."},
		{"不要修改数据库。", "prohibition", "不要修改数据库。"},
		{log + "You must not restart the pool.", "prohibition", "You must not restart the pool."},
		{"Never mind, it works. Don't worry about it.", "", ""},
		{"I have never used Rust. Should not this be sorted?", "", ""},
		{"The password field is too narrow.", "", ""},
		{log, "", ""},
		{"", "", ""},
	} {
		if got, found := FindDirective(tc.said); got.Form != tc.form || got.Text != tc.excerpt || found != (tc.form != "") {
			t.Errorf("%.60q: got %+v, want %s %q", tc.said, got, tc.form, tc.excerpt)
		}
	}
}
