package proxy

import (
	"net/http"

	"sakur4/chat"
	"sakur4/session"
)

// serveCount has the server count the prompt that the request would become.
func (p *Proxy) serveCount(w http.ResponseWriter, r *http.Request, d *chat.Dialect, caller session.Caller) {
	body, err := readBody(w, r, http.NewResponseController(w))
	if err != nil {
		refuse(w, r, p.failure(r, err))
		return
	}
	if request, err := p.parser.Parse(d, body); err == nil { // else it is for the server to judge
		body = p.Sessions.Preview(r.Context(), p.named(caller, request), request)
	}
	defer p.Backend.Enter()()
	p.passthrough.ServeHTTP(w, withBody(r, body))
}
