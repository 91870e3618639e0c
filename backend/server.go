package backend

// Backend returns the address that serves this model.
func (s *Server) Backend() *Backend { return s.backend }
