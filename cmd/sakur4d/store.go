package main

// storeCommands look after the store as a whole.
type storeCommands struct {
	GenKey genKeyCmd `cmd:"" help:"Print a new key for encrypting the store."`
}
