package main

// upkeepCommands keep summaries current.
type upkeepCommands struct{}
