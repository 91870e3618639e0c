// Command sakur4d keeps long chats inside llama-server's window, and its cache warm.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/alecthomas/kong"

	"sakur4/backend"
)

type cli struct {
	Globals

	Serve   serveCmd   `cmd:"" default:"1" help:"Offer the memory to agents, as an MCP server. This is the default, with --banner."`
	Proxy   proxyCmd   `cmd:"" help:"Stand between OpenAI clients and llama-server."`
	Demo    demoCmd    `cmd:"" help:"Show a long chat through the proxy, on a simulated server. It stores nothing without --db."`
	Doctor  doctorCmd  `cmd:"" help:"Show what the configuration resolved to, and what would make cuts cheaper."`
	Receipt receiptCmd `cmd:"" help:"Show what a session's turns cost."`
	Recall  recallCmd  `cmd:"" help:"Search what was recorded."`
	Commit  commitCmd  `cmd:"" help:"Store a text in a session, for recall."`
	Pin     pinCmd     `cmd:"" help:"Keep a text in the prompt through every cut."`
	Anchors anchorsCmd `cmd:"" help:"List the pins."`
	Unpin   unpinCmd   `cmd:"" help:"Remove a pin."`

	Setup   setupCommands   `embed:""`
	Context contextCommands `embed:""`
	Code    codeCommands    `embed:""`
	Upkeep  upkeepCommands  `embed:""`
	Store   storeCommands   `embed:""`

	Completion completionCmd `cmd:"" help:"Print the code that makes a shell complete commands and flags."`
}

func main() {
	delayFirstCollection()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := run(ctx, os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "sakur4d:", err)
		os.Exit(1)
	}
}

// delayFirstCollection lets a short command end before the collector has run at all.
func delayFirstCollection() {
	chosen := debug.SetGCPercent(400) // 16 MB
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, chosen)
}

func newParser(c *cli) (*kong.Kong, error) {
	return kong.New(c,
		kong.Name("sakur4d"),
		kong.Description("Endless chats and a warm cache for llama-server.\n\n"+variablesHelp),
		kong.Writers(c.out, c.errs),
		kong.Vars{"version": "sakur4d " + version(), "server": backend.DefaultURL},
		kong.ValueFormatter(helpWithDefault),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	c := cli{ctx: ctx, out: stdout, errs: stderr}
	parser, err := newParser(&c)
	if err != nil {
		return err
	}
	complete(parser)
	// A variable that is set but empty means the default, as it does in a shell script.
	eachValue(parser, func(value *kong.Value) {
		if len(value.Tag.Envs) == 1 && variable(value.Tag.Envs[0]) == "" {
			os.Unsetenv(value.Tag.Envs[0])
		}
	})
	command, err := parse(parser, args)
	if err != nil {
		return fmt.Errorf("%w\nRun `sakur4d --help` for the commands and their flags", err)
	}
	return command.Run(&c.Globals)
}

// parse takes an argument that opens with a dash and has a space, such as a list item or a diff, for text, since
// no flag's name has one. It passes kong behind a NUL, which no real argument can hold.
func parse(parser *kong.Kong, args []string) (*kong.Context, error) {
	const mark = "\x00"
	args = slices.Clone(args)
	for i, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "-") && strings.ContainsFunc(name, unicode.IsSpace) {
			args[i] = mark + arg
		}
	}
	defer eachValue(parser, func(value *kong.Value) {
		if value.Target.Kind() == reflect.String {
			value.Target.SetString(strings.TrimPrefix(value.Target.String(), mark))
		}
	})
	return parser.Parse(args)
}

// eachValue visits every flag and argument of every command.
func eachValue(parser *kong.Kong, visit func(*kong.Value)) {
	_ = kong.Visit(parser.Model.Node, func(node kong.Visitable, next kong.Next) error {
		if value, ok := node.(*kong.Value); ok {
			visit(value)
		}
		return next(nil)
	})
}

func helpWithDefault(value *kong.Value) string {
	help := value.Help
	if value.HasDefault {
		help += " [default: " + value.Default + "]"
	}
	if len(value.Tag.Envs) > 0 {
		help += " [env: " + value.Tag.Envs[0] + "]"
	}
	return help
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
