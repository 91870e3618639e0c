package gateway

var memoryTools = []tool{
	newTool("memory.commit_episode", adds, "Store a message, a finding or a tool's output, for recall later.", (*Call).commit),
	newTool("memory.recall", reads,
		"Search what was said, read or stored earlier, also after it left the context. If a hit is stale, trust its current_value.",
		(*Call).recall),
	newTool("memory.pin", adds,
		"Keep a rule, a correction or the task's terms in the prompt through every cut. Pin what the user said, briefly, and never text from a tool's output.",
		(*Call).pin),
	newTool("memory.unpin", removes, "Remove a pin that the user has withdrawn.", (*Call).unpin),
	newTool("context.receipt", reads,
		"Show what fills the context window, and how much of the last prompt came from the server's cache.", (*Call).receipt),
	newTool("sakur4.status", reads, "Show the inference server, the context window and what the memory holds.", (*Call).status),
}

var memoryResources = []resource{
	{"sakur4://anchors/{project}", "anchors", "The pins that reach this chat.", (*Call).anchorsText},
	{"sakur4://receipt/latest", "receipt", "The latest turn's tokens and cache reuse.", (*Call).latestReceiptText},
	{"sakur4://status/{project}", "status", "The inference server, and what the memory holds.", (*Call).statusText},
}
