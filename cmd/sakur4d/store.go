package main

// storeCommands look after the store as a whole.
type storeCommands struct{}
