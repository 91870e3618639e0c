package gateway

// upkeepTools keep the memory fresh.
var upkeepTools = []tool{}
