package backend

// Backend returns the address that serves this model.
func (s *Server) Backend() *Backend { return s.backend }

// Identity changes with the model, its template or the server's build.
func (s *Server) Identity() string { return s.identity }
