package fabric

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"
)

// A column that is missing from tables would stay readable in an encrypted store, or outlive a forget.
func TestEveryColumnIsAccountedFor(t *testing.T) {
	unlisted := map[string]table{}
	for _, entry := range tables {
		if unlisted[entry.name] = entry; (entry.forgotten == "") == (entry.kept == "") {
			t.Errorf("%s must say either when its rows are forgotten or why they are kept", entry.name)
		}
	}
	check(t, newStore(t).read(t.Context(), func(c conn) error {
		names := must(column[string](c.query(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name != ?`, goose.DefaultTablename)))(t)
		for _, name := range names {
			entry := unlisted[name]
			delete(unlisted, name)
			actual := must(column[string](c.query(`SELECT name FROM pragma_table_info(?) ORDER BY name`, name)))(t)
			equal(t, "the columns of "+name+" in fabric/tables.go", slices.Sorted(slices.Values(entry.columns())), actual)

			blobs := must(column[string](c.query(`SELECT name FROM pragma_table_info(?) WHERE type = 'BLOB' ORDER BY name`, name)))(t)
			if name != "vault" {
				equal(t, "the sealed and hidden columns of "+name, slices.Sorted(slices.Values(slices.Concat(entry.sealed, entry.hidden))), blobs)
			}
			schema := must(column[string](c.query(`SELECT sql FROM sqlite_schema WHERE name = ?`, name)))(t)[0]
			for _, marked := range regexp.MustCompile(`(?m)^\s*(\w+) .*-- (sealed|hidden)`).FindAllStringSubmatch(schema, -1) {
				if slices.Contains(entry.sealed, marked[1]) != (marked[2] == "sealed") {
					t.Errorf("%s.%s is marked %s in its migration, but not in fabric/tables.go", name, marked[1], marked[2])
				}
			}
			if entry.kept != "" && slices.ContainsFunc(actual, func(column string) bool { return strings.Contains(column, "session") || column == "episode" }) {
				t.Errorf("%s belongs to sessions, and is never forgotten", name)
			}
		}
		return nil
	}))
	equal(t, "tables that the schema lacks", len(unlisted), 0)
}
