package main

// codeCommands read the code graph.
type codeCommands struct{}
