package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

type listFlags struct {
	name, address, config, adapter string
	console                        consoleFlags
}

func listCommand() *cobra.Command {
	var flags listFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Shows the widgets of a running server",
		Long: `
Shows the state of each widget that a widget_approval block knows.

It asks the console that --console or $CADDY_WIDGETS_CONSOLE names. With neither,
or with a flag for the admin API, it asks Caddy's admin API, whose address is taken
from --address, or else from --config, or else is the default.
`,
		Args: withUsage(cobra.ExactArgs(0)),
		RunE: run(flags.fetch),
	}
	cmd.Flags().StringVarP(&flags.name, "name", "n", "default", "Name of the widget_approval block")
	cmd.Flags().StringVar(&flags.address, "address", "", "Address of the administration listener, if different from config")
	cmd.Flags().StringVarP(&flags.config, "config", "c", "", "Configuration file to take the admin address from")
	cmd.Flags().StringVarP(&flags.adapter, "adapter", "a", "", "Name of config adapter to apply")
	flags.console.addTo(cmd)
	return cmd
}

func (f *listFlags) fetch(cmd *cobra.Command, _ []string) (result, error) {
	given := func(names ...string) bool { return slices.ContainsFunc(names, cmd.Flags().Changed) }
	switch admin, console := given("name", "address", "config", "adapter"), given("console", "token-file"); {
	case admin && console:
		return nil, errors.New("--console and --token-file are for a console, and the other flags for the admin API; give one kind")
	case console || !admin && os.Getenv(consoleVariable) != "":
		return f.fromConsole(cmd.Context())
	}
	return f.fromAdminAPI()
}

func (f *listFlags) fromConsole(ctx context.Context) (result, error) {
	c, err := f.console.connect()
	if err != nil {
		return nil, err
	}
	var list widgetList
	if err = c.call(ctx, http.MethodGet, "widgets", nil, &list); err == nil && list.Widgets == nil {
		err = c.errNoConsole("no list of widgets")
	}
	return list, err
}

func (f *listFlags) fromAdminAPI() (result, error) {
	address, err := caddycmd.DetermineAdminAPIAddress(f.address, nil, f.config, f.adapter)
	if err != nil {
		return nil, fmt.Errorf("cannot find the admin API: %w; correct --config, or give --address", err)
	}
	response, err := caddycmd.AdminAPIRequest(address, http.MethodGet, "/widgets/"+url.PathEscape(f.name), nil, nil)
	if err != nil {
		// Caddy's error ends in the response's body, and so in a newline.
		return nil, fmt.Errorf("cannot list widgets from %s: %s; check that Caddy runs there, with a widget_approval named %q",
			address, strings.TrimSpace(err.Error()), f.name)
	}
	defer response.Body.Close()

	var list widgetList
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&list); err != nil || list.Widgets == nil {
		return nil, fmt.Errorf("%s did not answer with a whole list of widgets of at most %d MiB; check that it is Caddy's admin API", address, maxAnswerBytes>>20)
	}
	return list, nil
}

type widgetList struct {
	Widgets []gate.Widget `json:"widgets"`
}

func (l widgetList) rows() [][]string {
	if len(l.Widgets) == 0 {
		return [][]string{{"There are no widgets."}}
	}
	rows := [][]string{{"ID", "STATE", "RUNNING", "WAITING", "DETAIL"}}
	for _, w := range l.Widgets {
		var address string
		if w.Running != nil {
			address = cmp.Or(w.Running.URL, w.Running.Path)
		}
		rows = append(rows, []string{w.ID, string(w.State), versionCell(w.Running), versionCell(w.Waiting), cmp.Or(w.Error, address, "-")})
	}
	return rows
}

func versionCell(v *gate.Version) string {
	if v == nil {
		return "-"
	}
	return fmt.Sprintf("%s (%s)", v.Version, v.Signature.State)
}
