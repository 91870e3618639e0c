package main

// contextCommands work on one session's window and cache.
type contextCommands struct{}
