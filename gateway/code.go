package gateway

// codeTools read the code index.
var codeTools = []tool{}

var codeResources = []resource{}
