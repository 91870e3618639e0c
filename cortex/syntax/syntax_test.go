package syntax

import (
	"testing"
)

func TestEveryQueryCompiles(t *testing.T) {
	for i := range languages {
		l := &languages[i]
		t.Run(l.Name, func(t *testing.T) {
			if _, err := l.Read("", ""); err != nil {
				t.Fatal(err)
			}
		})
	}
}
