package receipt

// Prompts is a turn's prompt as the client sent it and as the model got it.
// Unlike a Receipt, it holds chat text.
type Prompts struct {
	Messages []PromptMessage `json:"messages"`
}

// PromptMessage is one message and what the proxy did to it.
type PromptMessage struct {
	Role    string     `json:"role"` // system, tools, user, assistant or tool
	Sent    string     `json:"sent"`
	Evicted bool       `json:"evicted,omitzero"`
	Clipped string     `json:"clipped,omitempty"` // what was forwarded instead, if it was shortened
	Added   []Addition `json:"added,omitempty"`
}

// Addition is text that the proxy appended to a message.
type Addition struct {
	Kind string `json:"kind"` // digest, anchor or memory
	Text string `json:"text"`
}
