package session

import (
	"slices"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"sakur4/chat"
	"sakur4/evict"
)

// conversation shows a request to the planner, and turns a plan back into messages.
type conversation struct {
	*counter
	request  *chat.Request
	messages []chat.Message
	hashes   []xxh3.Uint128
	steps    []*step
	contents map[int]*chat.Content
	decoded  map[int]evict.Message
}

func newConversation(r *chat.Request, counter *counter) *conversation {
	c := &conversation{
		counter: counter, request: r, messages: r.Messages, hashes: make([]xxh3.Uint128, len(r.Messages)),
		contents: map[int]*chat.Content{}, decoded: map[int]evict.Message{},
	}
	for i, m := range r.Messages {
		c.hashes[i] = xxh3.Hash128(m.Raw)
	}
	return c
}

// upTo returns the conversation as it was when it had n messages.
func (c *conversation) upTo(n int) *conversation {
	earlier := *c
	earlier.messages = c.messages[:n]
	return &earlier
}

func (c *conversation) Len() int { return len(c.messages) }

func (c *conversation) Role(i int) evict.Role { return roleOf(c.messages[i].Role) }

// roleOf takes a role that only the template knows as the user's.
func roleOf(role chat.Role) evict.Role {
	switch role {
	case chat.Assistant:
		return evict.Assistant
	case chat.Tool:
		return evict.Tool
	default:
		return evict.User
	}
}

func (c *conversation) content(i int) *chat.Content {
	if c.contents[i] == nil {
		c.contents[i] = new(c.messages[i].Raw.Content())
	}
	return c.contents[i]
}

func (c *conversation) Message(i int) evict.Message {
	if m, ok := c.decoded[i]; ok {
		return m
	}
	m := messageOf(*c.content(i))
	for _, aside := range c.messages[i].Asides {
		m.Asides = append(m.Asides, aside.Content().Text)
	}
	c.decoded[i] = m
	return m
}

// messageOf returns content as the planner sees it.
func messageOf(content chat.Content) evict.Message {
	m := evict.Message{Text: content.Text, CallID: content.CallID}
	for _, call := range content.Calls {
		args := map[string]string{}
		for name, value := range gjson.Parse(call.Arguments).ForEach {
			args[name.String()] = flatten(value)
		}
		m.Calls = append(m.Calls, evict.Call{ID: call.ID, Name: call.Name, Args: args})
	}
	return m
}

// flatten returns the values inside an argument, such as a command's words, as plain text.
func flatten(value gjson.Result) string {
	if value.Type != gjson.JSON {
		return value.String()
	}
	var text []byte
	for _, item := range value.ForEach {
		if len(text) > 0 {
			text = append(text, ' ')
		}
		if item.Type == gjson.JSON && value.IsObject() || item.IsArray() {
			text = append(text, item.Raw...) // deeper than this, nesting is the content
		} else {
			text = append(text, flatten(item)...)
		}
	}
	return string(text)
}

// toolOf returns the name of the tool whose result is message i, if that can be told.
func (c *conversation) toolOf(i int) string {
	id := c.content(i).CallID
	for j := i - 1; id != "" && j >= 0 && c.Role(j) != evict.User; j-- {
		if c.Role(j) != evict.Assistant {
			continue
		}
		for _, call := range c.content(j).Calls {
			if call.ID == id {
				return call.Name
			}
		}
		break
	}
	return ""
}

// prompt returns the items that a plan forwards.
func (c *conversation) prompt(p evict.Plan) []chat.Raw {
	added := map[int]string{}
	for _, n := range p.Notes {
		added[c.request.Carrier(n.At, p.Shows)] += n.Text
	}
	return slices.Concat(c.request.System, c.items(p.Clips, added, p.Runs(c.Len())...))
}

// items returns the spans as the client's dialect lists them.
func (c *conversation) items(clips []evict.Clip, added map[int]string, spans ...evict.Span) []chat.Raw {
	return c.request.Items(func(yield func(int, chat.Raw) bool) {
		for _, s := range spans {
			for i := s.From; i < s.To; i++ {
				if !yield(i, c.edited(i, clips, added[i])) {
					return
				}
			}
		}
	})
}

func (c *conversation) edited(i int, clips []evict.Clip, added string) chat.Raw {
	raw := c.messages[i].Raw
	for _, clip := range clips {
		if clip.At == i && len(c.content(i).Text) > clip.Keep {
			raw = raw.WithText(clip.Apply(c.content(i).Text))
		}
	}
	if added != "" {
		raw = raw.Append(added)
	}
	return raw
}

// body returns the request to forward under a plan.
func (c *conversation) body(p evict.Plan) []byte {
	if p.IsZero() {
		return c.request.Original()
	}
	return c.request.Body(c.prompt(p))
}
