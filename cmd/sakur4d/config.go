package main

// setupCommands connect other programs.
type setupCommands struct{}
