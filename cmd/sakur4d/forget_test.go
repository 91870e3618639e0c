package main

import (
	"testing"
	"time"
)

func TestParseMoment(t *testing.T) {
	zone := time.FixedZone("here", 3600)
	now := time.Date(2026, 3, 31, 12, 0, 0, 0, zone)
	for text, want := range map[string]string{
		"2026-01-31":                  "2026-01-31T00:00:00+01:00",
		" 2026-01-31  14:00 ":         "2026-01-31T14:00:00+01:00",
		"2026-01-31t14:00:05.5z":      "2026-01-31T15:00:05.5+01:00",
		"2026-01-31 14:00:05.5-02:00": "2026-01-31T17:00:05.5+01:00",
		"30d":                         "2026-03-01T12:00:00+01:00",
		"12H":                         "2026-03-31T00:00:00+01:00",
		"6m":                          "",
		"-1d":                         "",
		"99999999999w":                "",
		"2026-02-30":                  "",
		"01/02/2026":                  "",
	} {
		got, err := parseMoment(text, now)
		if (err != nil) != (want == "") || err == nil && got.In(zone).Format(time.RFC3339Nano) != want {
			t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
		}
	}
}
