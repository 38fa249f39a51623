package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"runtime"
	"strings"
	"syscall"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/caddywidgets/caddy-widgets/internal/devserver"
	"github.com/caddywidgets/caddy-widgets/internal/installation"
)

const (
	defaultDevPort = 7410
	spareDevPorts  = 20

	maxHostScriptBytes = 16 << 20
)

type devFlags struct {
	devserver.Options
	secrets []string
	noOpen  bool
}

func devCommand(installations func() *installation.Set) *cobra.Command {
	f := devFlags{Options: devserver.Options{Installations: installations}}
	cmd := &cobra.Command{
		Use:   "dev <dir, zip or dev server's URL>",
		Short: "Runs a widget in a host page on this machine, and reloads it on each save",
		Long: `
Opens a page that runs the widget under the real policy and permission checks,
and shows its calls, refusals, errors, storage and commands. It needs no config,
token or approval, and uses nothing of a real installation. What the widget has
stored is deleted when the command ends.

Give the URL of a dev server, such as Vite's, to keep its hot reload.
`,
		Args: oneArg,
		RunE: func(cmd *cobra.Command, args []string) error { return visibleError(f.serve(cmd, args[0])) },
	}
	flags := cmd.Flags()
	flags.IntVarP(&f.Port, "port", "p", defaultDevPort, "Port on loopback, or 0 for any; if the default is busy, the next free one")
	flags.BoolVar(&f.noOpen, "no-open", false, "Do not open a browser")
	flags.BoolVar(&f.OwnOrigins, "own-origins", false, "Give the widget an origin of its own, as the own_origins setting does")
	flags.StringVar(&f.HostScript, "host-script", "", "Module whose default export gets the <widget-frame>, to set a host's methods and context")
	flags.StringArrayVar(&f.secrets, "secret", nil, "A header for net.fetch, as in a Caddyfile's secret line: '<widget id> <origin> <header> <value>'")
	flags.BoolVar(&f.AllowTrusted, "allow-trusted", false, "Run a trusted widget, which has no sandbox")
	flags.BoolVar(&f.AllowPrivateNetwork, "allow-private-network", false, "Run a widget that may fetch from localhost or an IP address")
	return cmd
}

func (f *devFlags) serve(cmd *cobra.Command, name string) (err error) {
	if f.Source, err = devSource(name); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if err := f.complete(cmd); err != nil {
		return err
	}
	// A closed terminal or pipe must not leave the temporary installation behind either.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	server, err := devserver.Listen(f.Options)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, server.Close()) }()

	if err := printResult(cmd, devPage{server.URL()}); err != nil {
		return err
	}
	cmd.PrintErrln("The widget runs on that page, and reloads as you save. Press Ctrl+C to stop.")
	if !f.noOpen && term.IsTerminal(int(os.Stdout.Fd())) {
		go openBrowser(server.URL())
	}
	return server.Serve(ctx)
}

// complete checks the flags, and fills in the options that they stand for.
func (f *devFlags) complete(cmd *cobra.Command) error {
	if !cmd.Flags().Changed("port") {
		f.SparePorts = spareDevPorts
	}
	if f.HostScript != "" {
		if _, err := readFile(f.HostScript, maxHostScriptBytes); err != nil {
			return fmt.Errorf("%s: %w; give --host-script a JavaScript module", f.HostScript, err)
		}
	}
	for _, line := range f.secrets {
		words, err := caddyfile.Tokenize([]byte(line), "")
		if err != nil || len(words) != 4 {
			return errors.New(`a --secret has four parts; write --secret 'acme.notes https://api.example Authorization "Bearer {env.KEY}"'`)
		}
		f.Secrets = append(f.Secrets, installation.Secret{Widget: words[0].Text, Origin: words[1].Text, Header: words[2].Text, Value: words[3].Text})
	}
	f.OnProblem = func(problem string) { warn(cmd, "%s", problem) }
	return installation.CheckSecrets(f.Secrets)
}

var hostAndPort = regexp.MustCompile(`^(localhost|127\.0\.0\.1):\d+(/|$)`)

func devSource(name string) (devserver.Source, error) {
	if hostAndPort.MatchString(name) {
		name = "http://" + name
	}
	if strings.Contains(name, "://") {
		return devserver.NewDevServer(name)
	}
	// A slip in the name fails at once. Whatever else is wrong, a save can mend.
	if _, err := os.Stat(name); err != nil {
		return nil, fmt.Errorf("%w; give a widget's folder, a zip of it, or a dev server's URL", withoutPath(err))
	}
	return &devserver.Files{Path: name, Open: func() (devserver.Package, error) { return openSource(name) }}, nil
}

// openBrowser may fail in silence, since the address has been printed.
func openBrowser(url string) {
	command := []string{"xdg-open", url}
	switch runtime.GOOS {
	case "linux": // in a session of its own, or Ctrl+C would end a browser that this has started
		command = []string{"setsid", "xdg-open", url}
	case "darwin":
		command = []string{"open", url}
	case "windows":
		command = []string{"rundll32", "url.dll,FileProtocolHandler", url}
	}
	_ = exec.Command(command[0], command[1:]...).Run()
}

type devPage struct {
	URL string `json:"url"`
}

func (p devPage) rows() [][]string { return [][]string{{p.URL}} }
