package chat

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Dialect is one wire format. llama-server turns the others into Chat
// Completions before it renders a prompt, and so does Request.Template.
type Dialect struct {
	Name string
	// Route and CountRoute are where a client posts for a reply, and for the size of a prompt.
	Route, CountRoute string

	// list is the member that holds the conversation.
	list string
	// takesText allows one user message as a string in the list's place.
	takesText bool
	// adopt rewrites the other members as Chat Completions names them, and takes from them what has no such name.
	adopt func(r *Request, fields members)
	// place appends the messages that one item of the list holds. It appends none for an item that is not valid.
	place func(entries []entry, it item) []entry
	// messages and tools convert to Chat Completions.
	messages func(items []Raw) []Raw
	tools    func(list []byte) []byte
	// read takes in a whole reply, or one event of a stream.
	read func(r *Reply, document gjson.Result)
	// refusal gives an error the shape that the dialect's clients read.
	refusal func(e *Error) any
}

// Dialects lists them all.
var Dialects = []*Dialect{Completions, Messages, Responses}

func (d *Dialect) String() string { return d.Name }

// ForRoute returns the dialect that a path speaks, or nil, and whether it only counts tokens. The /v1 is optional.
func ForRoute(path string) (d *Dialect, counts bool) {
	path = "/v1" + strings.TrimPrefix(path, "/v1")
	for _, d := range Dialects {
		if path == d.Route || path == d.CountRoute {
			return d, path == d.CountRoute
		}
	}
	return nil, false
}
