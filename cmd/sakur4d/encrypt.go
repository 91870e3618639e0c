package main

import (
	"errors"
	"fmt"

	"sakur4/fabric"
)

type encryptCmd struct{ jsonFlag }

func (c *encryptCmd) Run(g *Globals) error {
	key, err := storeKey()
	if err != nil {
		return err
	}
	if key == nil {
		return errors.New("set SAKUR4_KEY or SAKUR4_KEY_FILE first; `sakur4d gen-key` makes a key")
	}
	stop := g.spin("encrypting")
	changed, err := fabric.Encrypt(g.ctx, g.storePath(), key)
	stop()
	switch {
	case errors.Is(err, fabric.ErrInUse):
		return fmt.Errorf("%w, so nothing was changed: stop the proxy and every MCP server on it, and start them with the key afterwards", err)
	case errors.Is(err, fabric.ErrNoStore):
		return fmt.Errorf("%w; one that is created while the key is set is encrypted from the start", err)
	case err != nil:
		return withKeyAdvice(err)
	case c.JSON:
		return g.printJSON(map[string]any{"path": g.storePath(), "encrypted": true, "changed": changed})
	case changed:
		g.printf("encrypted %s\nEarlier backups and the server's slot files are not encrypted.\n", g.storePath())
	default:
		g.printf("%s is already encrypted with this key\n", g.storePath())
	}
	return nil
}
