package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/caddyserver/caddy/v2"
	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/database"
	"github.com/caddywidgets/caddy-widgets/internal/installation"
	"github.com/caddywidgets/caddy-widgets/internal/store"
)

// databaseFlags say which installation's database to open.
type databaseFlags struct {
	name, config, adapter, database string
	replace                         bool
}

func (f *databaseFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.name, "name", "n", "default", "Name of the widget_approval block")
	cmd.Flags().StringVarP(&f.config, "config", "c", "", "Configuration file to take the database from (default: ./Caddyfile)")
	cmd.Flags().StringVarP(&f.adapter, "adapter", "a", "", "Name of config adapter to apply")
	cmd.Flags().StringVar(&f.database, "database", "", "PostgreSQL URL or SQLite file; write '{env.NAME}' to keep a password off the command line")
	cmd.MarkFlagsMutuallyExclusive("config", "database")
}

func (f *databaseFlags) open(opts store.Options) (*store.Store, store.Location, error) {
	place, err := f.place()
	if err != nil {
		return nil, store.Location{}, err
	}
	location, err := place.Location()
	if err != nil {
		return nil, store.Location{}, err
	}
	s := store.New(f.name)
	return s, location, s.Open(location, opts)
}

func (f *databaseFlags) place() (place database.Place, err error) {
	place.Name = f.name
	if err := approvals.CheckName(f.name); err != nil {
		return place, err
	}
	setting := f.database
	if setting == "" {
		if setting, place.StorageDir, err = f.readConfig(); err != nil {
			return place, err
		}
	}
	place.Setting, err = installation.ParseDatabase(setting)
	return place, err
}

// readConfig provisions nothing, so it needs none of the config's other modules to work.
func (f *databaseFlags) readConfig() (setting, storageDir string, err error) {
	text, _, _, err := caddycmd.LoadConfig(f.config, f.adapter)
	if err != nil {
		return "", "", err
	}
	var config struct {
		Storage *struct{ Module, Root string }
		Apps    any
	}
	if json.Unmarshal(text, &config) != nil {
		return "", "", errors.New("there is no config to read; give --config the one that Caddy runs, or name the database with --database")
	}
	handler := findGate(config.Apps, f.name)
	if handler == nil {
		return "", "", fmt.Errorf("the config has no widget_approval with the name %q; check --config and --name", f.name)
	}
	setting, _ = handler["database"].(string)
	switch {
	case config.Storage == nil:
		storageDir = caddy.DefaultStorage.Path
	case config.Storage.Module == "file_system":
		storageDir = cmp.Or(config.Storage.Root, ".")
	}
	return setting, storageDir, nil
}

// findGate returns a widget_approval handler of that name, at any depth of a JSON value.
func findGate(value any, name string) map[string]any {
	children, _ := value.([]any)
	if object, ok := value.(map[string]any); ok {
		if given, _ := object["name"].(string); object["handler"] == "widget_approval" && cmp.Or(given, "default") == name {
			return object
		}
		children = slices.Collect(maps.Values(object))
	}
	for _, child := range children {
		if found := findGate(child, name); found != nil {
			return found
		}
	}
	return nil
}
