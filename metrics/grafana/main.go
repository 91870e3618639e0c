// Command grafana writes the dashboards in deploy/grafana/dashboards. Being a
// command, it cannot be imported, which keeps Grafana's SDK out of sakur4d.
package main

//go:generate go run . ../../deploy/grafana/dashboards

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

var boards = []board{overview, session}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: grafana DIRECTORY")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(dir string) error {
	for _, b := range boards {
		built, err := b.build()
		if err != nil {
			return fmt.Errorf("build %s: %w", b.uid, err)
		}
		text, err := json.MarshalIndent(built, "", "  ")
		if err != nil {
			return fmt.Errorf("encode %s: %w", b.uid, err)
		}
		if err := os.WriteFile(filepath.Join(dir, b.uid+".json"), append(text, '\n'), 0o644); err != nil {
			return err
		}
	}
	return nil
}
