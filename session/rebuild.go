package session

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"sakur4/backend"
	"sakur4/backend/shift"
	"sakur4/chat"
	"sakur4/fabric"
)

// resumePoint returns the tokens that a stored turn's next request will start with. It returns nil unless
// the prompt that it rebuilds is exactly as long as the server found the real one.
func resumePoint(ctx context.Context, store *fabric.Store, server *backend.Server, turn fabric.Turn) []int32 {
	r, err := receiptOf(turn)
	if err != nil || r.Prompt == nil || len(turn.Head) == 0 {
		return nil
	}
	plan, err := loadPlan(ctx, store, turn.Plan)
	if err != nil {
		return nil
	}
	episodes, err := store.Transcript(ctx, cmp.Or(turn.Reply, turn.Leaf))
	if err != nil {
		return nil
	}
	var messages [][]byte
	for _, system := range turn.Head[1:] {
		messages = append(messages, chat.Say(chat.System, chat.Raw(system).Content().Text))
	}
	var last chat.Content
	for _, e := range episodes {
		last = contentOf(e)
		messages = append(messages, last.Raw())
	}
	asked := len(episodes)
	if turn.Reply != 0 {
		asked--
	}
	request, err := chat.Completions.Parse(fmt.Appendf(nil, `{"tools":%s,"messages":[%s,%s]}`, cmp.Or(turn.Head[0], "[]"), bytes.Join(messages, []byte(",")), follower(last)))
	if err != nil {
		return nil
	}
	c := newConversation(request, &counter{ctx: ctx, server: server})
	prompt, err := c.tokens(c.upTo(asked).prompt(plan), "")
	if err != nil || len(prompt) != *r.Prompt {
		return nil
	}
	next, err := c.tokens(c.prompt(plan), marker)
	if err != nil {
		return nil
	}
	// A file has no checkpoints. So unless the model resumes anywhere, it stops short of the reply, which a client may alter.
	if server.Traits().Kind != backend.Plain {
		next = next[:shift.Common(next, prompt)]
	}
	if len(next) < 4 {
		return nil
	}
	return next[:len(next)-1]
}

// contentOf undoes episodeOf, less media.
func contentOf(e fabric.Episode) chat.Content {
	c := chat.Content{Role: chat.Role(e.Role), CallID: e.CallID}
	for _, part := range e.Parts {
		switch part.Kind {
		case fabric.PartText:
			c.Text = part.Text
		case fabric.PartReasoning:
			c.Reasoning = part.Text
		case fabric.PartCall:
			c.Calls = append(c.Calls, chat.Call{ID: part.ID, Name: part.Name, Arguments: part.Text})
		case fabric.PartMedia, fabric.PartExtra:
		}
	}
	return c
}
