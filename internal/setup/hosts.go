package setup

import (
	"fmt"
	"slices"
)

// Server is how an MCP host starts sakur4d. Its paths are absolute, since the host picks the working directory.
type Server struct {
	// Command is the binary, its flags, serve, and that command's flags apart from the transport.
	Command []string
	// Proxy is the base address of the proxy, which serves MCP too.
	Proxy string
}

// Host returns the settings that add sakur4d to an MCP host.
func Host(name string, s Server) (Setup, error) { return lookUp(hosts, "harness", name, s) }

var hosts = []recipe[Server]{
	{[]string{"hermes"}, hermes},
	{[]string{"claude", "claude-desktop"}, claudeDesktop},
	{[]string{"claude-code"}, func(s Server) Setup { return addedBy("claude", s) }},
	{[]string{"codex"}, func(s Server) Setup { return addedBy("codex", s) }},
	{[]string{"generic-stdio", "generic"}, func(s Server) Setup { return Setup{Shell: command(s.stdio()...)} }},
	{[]string{"generic-http"}, genericHTTP},
}

const serveAddress = "127.0.0.1:8765"

func (s Server) stdio() []string { return slices.Concat(s.Command, []string{"--transport", "stdio"}) }

func hermes(s Server) Setup {
	argv := s.stdio()
	return Setup{Files: []File{{"~/.hermes/config.yaml", fmt.Sprintf(`mcp_servers:
  sakur4:
    command: %s
    args: %s
    connect_timeout: 60.0
    enabled: true
    # For a running proxy, in place of command and args:
    # url: %s
`, quote(argv[0]), quote(argv[1:]), quote(s.Proxy+"/sakur4/mcp"))}}}
}

func claudeDesktop(s Server) Setup {
	argv := s.stdio()
	return Setup{Files: []File{
		jsonFile("claude_desktop_config.json", `{"mcpServers":{"sakur4":{"command":%s,"args":%s}}}`, quote(argv[0]), quote(argv[1:])),
	}}
}

func addedBy(program string, s Server) Setup {
	return Setup{Shell: command(slices.Concat([]string{program, "mcp", "add", "sakur4", "--"}, s.stdio())...)}
}

func genericHTTP(s Server) Setup {
	return Setup{Shell: command(slices.Concat(s.Command, []string{"--transport", "http", "--bind", serveAddress})...) + fmt.Sprintf(
		`# Streamable HTTP: POST to http://%s/, or without that command to a running proxy's %s/sakur4/mcp
# Headers: MCP-Protocol-Version, Mcp-Method, Mcp-Name, and Authorization: Bearer KEY if SAKUR4_API_KEY is set
`, serveAddress, s.Proxy)}
}
