package gateway

// contextTools fold subtasks, plan cuts and save the server's cache.
var contextTools = []tool{}
