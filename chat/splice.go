package chat

import (
	"bytes"
	"iter"
	"slices"
)

// Original returns the body as the client sent it.
func (r *Request) Original() []byte { return r.body }

// Items returns the items of the list that hold the shown messages, each with its asides.
// shown gives messages in order, by their index and as they are to be sent.
func (r *Request) Items(shown iter.Seq2[int, Raw]) []Raw {
	var items []Raw
	list, previous := r.body[r.from:r.to], -1
	for i, raw := range shown {
		switch part := r.Messages[i].part; {
		case part == nil:
			items = append(items, raw)
		case r.shareItem(i-1, i) || r.shareItem(i, i+1) || !bytes.Equal(raw, r.Messages[i].Raw):
			items = r.putPart(items, previous, i, raw)
		default:
			items = append(items, part.item.of(list))
		}
		items, previous = append(items, r.Messages[i].Asides...), i
	}
	return items
}

func (r *Request) shareItem(i, j int) bool {
	if i < 0 || j >= len(r.Messages) {
		return false
	}
	a, b := r.Messages[i].part, r.Messages[j].part
	return a != nil && b != nil && a.item == b.item
}

// putPart adds message i to the last of items if that is its own, and else to a new one.
func (r *Request) putPart(items []Raw, previous, i int, raw Raw) []Raw {
	list, part := r.body[r.from:r.to], r.Messages[i].part
	opening, closing := list[part.item.from:part.parts.from], list[part.parts.to:part.item.to]
	if !r.shareItem(previous, i) {
		return append(items, slices.Concat(opening, raw, closing))
	}
	last := &items[len(items)-1]
	separator := list[r.Messages[i-1].part.to:part.from]
	*last = append(append(append((*last)[:len(*last)-len(closing)], separator...), raw...), closing...)
	return items
}

// Carrier returns the message that takes the text added to message i. llama-server renders the
// user's words before the results that share their item, so there it is the last result.
func (r *Request) Carrier(i int, shows func(int) bool) int {
	if i > 0 && r.shareItem(i-1, i) && r.Messages[i].Role != Tool && shows(i-1) {
		return i - 1
	}
	return i
}

// isPrompt tells the system prompt that is not in the list from an item that reads the same.
func (r *Request) isPrompt(items []Raw) bool {
	return r.prompt != nil && len(items) > 0 && &items[0][0] == &r.prompt[0]
}

// Body returns the request with items, which start with System, in place of its own list.
func (r *Request) Body(items []Raw) []byte {
	if r.isPrompt(items) {
		items = items[1:]
	}
	out := make([]byte, 0, len(r.body)-(r.to-r.from)+listSize(items))
	out = append(out, r.body[:r.from]...)
	return append(appendList(out, items), r.body[r.to:]...)
}

// Template returns what /apply-template needs to render items as this request would, less their media.
func (r *Request) Template(items []Raw, withTools bool) []byte {
	messages := slices.Clone(r.convert(items))
	for i, m := range messages {
		messages[i] = m.withoutMedia()
	}
	return r.completion(messages, withTools)
}

// Converted returns the members that make the prompt, as llama-server turns them into Chat Completions.
func (r *Request) Converted() []byte {
	return r.completion(r.convert(slices.Concat(r.System, r.Items(r.all))), true)
}

func (r *Request) all(yield func(int, Raw) bool) {
	for i, m := range r.Messages {
		if !yield(i, m.Raw) {
			return
		}
	}
}

func (r *Request) convert(items []Raw) []Raw {
	if r.isPrompt(items) {
		return slices.Concat(items[:1], r.Dialect.messages(items[1:]))
	}
	return r.Dialect.messages(items)
}

func (r *Request) completion(messages []Raw, withTools bool) []byte {
	out := make([]byte, 0, len(r.template)+len(r.Tools)+listSize(messages)+32)
	out = append(append(out, '{'), r.template...)
	if withTools && r.Tools != nil {
		out = append(append(append(out, `"tools":`...), r.Dialect.tools(r.Tools)...), ',')
	}
	return append(appendList(append(out, `"messages":`...), messages), '}')
}

// TemplateOptions returns the members, messages and tools apart, that Template sends.
func (r *Request) TemplateOptions() []byte { return r.template }

func listSize(messages []Raw) int {
	size := 2
	for _, m := range messages {
		size += len(m) + 1
	}
	return size
}

func appendList(out []byte, messages []Raw) []byte {
	out = append(out, '[')
	for i, m := range messages {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, m...)
	}
	return append(out, ']')
}
