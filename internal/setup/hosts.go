package setup

import (
	"fmt"
	"slices"
	"strings"
)

// Server is how an MCP host starts sakur4d. Its paths are absolute, since the host picks the working directory.
type Server struct {
	// Command is the binary, its flags, serve, and that command's flags apart from the transport.
	Command []string
	// Env has the settings that have no flag, as NAME=value. It holds no secret.
	Env []string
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
	{[]string{"generic-stdio", "generic"}, func(s Server) Setup { return Setup{Shell: s.inShell(s.stdio())} }},
	{[]string{"generic-http"}, genericHTTP},
}

const serveAddress = "127.0.0.1:8765"

func (s Server) stdio() []string { return slices.Concat(s.Command, []string{"--transport", "stdio"}) }

func (s Server) inShell(argv []string) string {
	if len(s.Env) > 0 {
		argv = slices.Concat([]string{"env"}, s.Env, argv)
	}
	return command(argv...)
}

// envField formats the variables as a JSON object, which is YAML too. It is empty if there are none.
func (s Server) envField(format string) string {
	if len(s.Env) == 0 {
		return ""
	}
	var members []string
	for _, setting := range s.Env {
		name, value, _ := strings.Cut(setting, "=")
		members = append(members, quote(name)+": "+quote(value))
	}
	return fmt.Sprintf(format, "{"+strings.Join(members, ", ")+"}")
}

func hermes(s Server) Setup {
	argv := s.stdio()
	return Setup{Files: []File{{"~/.hermes/config.yaml", fmt.Sprintf(`mcp_servers:
  sakur4:
    command: %s
    args: %s%s
    connect_timeout: 60.0
    enabled: true
    # For a running proxy, in place of command and args:
    # url: %s
`, quote(argv[0]), quote(argv[1:]), s.envField("\n    env: %s"), quote(s.Proxy+"/sakur4/mcp"))}}}
}

func claudeDesktop(s Server) Setup {
	argv := s.stdio()
	return Setup{Files: []File{
		jsonFile("claude_desktop_config.json", `{"mcpServers":{"sakur4":{"command":%s,"args":%s%s}}}`,
			quote(argv[0]), quote(argv[1:]), s.envField(`,"env":%s`)),
	}}
}

func addedBy(program string, s Server) Setup {
	add := []string{program, "mcp", "add", "sakur4"}
	for _, setting := range s.Env {
		add = append(add, "--env", setting)
	}
	return Setup{Shell: command(slices.Concat(add, []string{"--"}, s.stdio())...)}
}

func genericHTTP(s Server) Setup {
	return Setup{Shell: s.inShell(slices.Concat(s.Command, []string{"--transport", "http", "--bind", serveAddress})) + fmt.Sprintf(
		`# Streamable HTTP: POST to http://%s/, or without that command to a running proxy's %s/sakur4/mcp
# Headers: MCP-Protocol-Version, Mcp-Method, Mcp-Name, and Authorization: Bearer KEY if SAKUR4_API_KEY is set
`, serveAddress, s.Proxy)}
}
