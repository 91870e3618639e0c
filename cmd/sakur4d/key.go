package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sakur4/fabric"
)

type genKeyCmd struct{ jsonFlag }

func (c *genKeyCmd) Run(g *Globals) error {
	if c.JSON {
		return g.printJSON(map[string]string{"key": fabric.GenerateKey()})
	}
	_, err := fmt.Fprintln(g.out, fabric.GenerateKey())
	return err
}

// storeKey returns the key that the environment gives, or nil.
func storeKey() (key *fabric.Key, err error) {
	if text := variable("SAKUR4_KEY"); text != "" {
		if key, err = fabric.ParseKey(text); err != nil {
			return nil, fmt.Errorf("SAKUR4_KEY: %w; `sakur4d gen-key` makes one", err)
		}
	}
	path := variable("SAKUR4_KEY_FILE")
	if path == "" {
		return key, nil
	}
	filed, err := readKey(expand(path))
	if err != nil {
		return nil, fmt.Errorf("SAKUR4_KEY_FILE: %w", err)
	}
	if key != nil && *key != *filed {
		return nil, errors.New("SAKUR4_KEY and SAKUR4_KEY_FILE give different keys; unset one")
	}
	return filed, nil
}

func readKey(path string) (*fabric.Key, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Windows PowerShell's > writes UTF-16.
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, 4096), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	key, err := fabric.ParseKey(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; `sakur4d gen-key` makes one", path, err)
	}
	return key, nil
}

// withKeyAdvice adds what to do, if err is about the key.
func withKeyAdvice(err error) error {
	switch {
	case errors.Is(err, fabric.ErrKeyMissing):
		return fmt.Errorf("%w: set SAKUR4_KEY or SAKUR4_KEY_FILE", err)
	case errors.Is(err, fabric.ErrWrongKey):
		return fmt.Errorf("%w: check SAKUR4_KEY and SAKUR4_KEY_FILE", err)
	case errors.Is(err, fabric.ErrNotEncrypted):
		return fmt.Errorf("%w: run `sakur4d encrypt`, or unset SAKUR4_KEY and SAKUR4_KEY_FILE", err)
	}
	return err
}
