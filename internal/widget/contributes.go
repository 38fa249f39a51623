package widget

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
)

const (
	maxCommands    = 20
	maxStatusItems = 4
)

// Contributes is what a widget adds to its host.
type Contributes struct {
	Panes       []Pane       `json:"panes"`
	Commands    []Command    `json:"commands,omitempty"`
	StatusItems []StatusItem `json:"statusItems,omitempty"`
}

// Pane is a view that the host can open.
type Pane struct {
	Name        string          `json:"name"`
	Label       string          `json:"label"` // the widget's name, unless it has its own
	Icon        string          `json:"icon,omitempty"`
	Entry       string          `json:"entry"` // the manifest's, unless it has its own
	DefaultMeta json.RawMessage `json:"defaultMeta,omitempty"`
}

// Command is an item for the host's command palette.
type Command struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	Icon     string `json:"icon,omitempty"`
	Pane     string `json:"pane,omitempty"`
	Keywords string `json:"keywords,omitempty"`
}

// StatusItem is an item for the host's status bar.
type StatusItem struct {
	ID        string `json:"id"`
	Text      string `json:"text"`
	Icon      string `json:"icon,omitempty"`
	Tooltip   string `json:"tooltip,omitempty"`
	Command   string `json:"command,omitempty"`
	Alignment string `json:"alignment,omitempty"`
}

// complete checks every item, and gives each pane its label and entry.
func (c *Contributes) complete(label, entry string, files []File) error {
	switch {
	case len(c.Panes) == 0:
		return errors.New(`panes: there are none; add one, such as {"name": "main", "label": "Notes"}`)
	case len(c.Commands) > maxCommands:
		return fmt.Errorf("commands: there are %d; keep at most %d", len(c.Commands), maxCommands)
	case len(c.StatusItems) > maxStatusItems:
		return fmt.Errorf("statusItems: there are %d; keep at most %d", len(c.StatusItems), maxStatusItems)
	}

	panes, commands, statusItems := names{}, names{}, names{}
	for i := range c.Panes {
		pane := &c.Panes[i]
		pane.Entry = cmp.Or(pane.Entry, entry)
		if required(pane.Label) != nil {
			pane.Label = label
		}
		if err := cmp.Or(
			inField("name", cmp.Or(panes.declare(pane.Name), checkSlug(pane.Name))),
			inField("icon", checkIcon(pane.Icon)),
			inField("entry", checkEntry(&pane.Entry, files)),
			inField("defaultMeta", checkObject(pane.DefaultMeta)),
		); err != nil {
			return fmt.Errorf("panes[%d].%w", i, err)
		}
	}
	for i, command := range c.Commands {
		if err := cmp.Or(
			inField("id", commands.declare(command.ID)),
			inField("title", requiredText(command.Title, 60)),
			inField("icon", checkIcon(command.Icon)),
			inField("pane", panes.refer(command.Pane, "contributes.panes")),
			inField("keywords", optionalText(command.Keywords, 200)),
		); err != nil {
			return fmt.Errorf("commands[%d].%w", i, err)
		}
	}
	for i, item := range c.StatusItems {
		if err := cmp.Or(
			inField("id", statusItems.declare(item.ID)),
			inField("text", requiredText(item.Text, 40)),
			inField("icon", checkIcon(item.Icon)),
			inField("tooltip", optionalText(item.Tooltip, 120)),
			inField("command", commands.refer(item.Command, "contributes.commands")),
			inField("alignment", oneOf(cmp.Or(item.Alignment, "right"), "left", "right")),
		); err != nil {
			return fmt.Errorf("statusItems[%d].%w", i, err)
		}
	}
	return nil
}

func checkSlug(name string) error {
	if !slug.MatchString(name) {
		return fmt.Errorf("%.80q is not a slug; write lower-case letters, digits and hyphens", name)
	}
	return nil
}

// names holds the names that one list has declared.
type names map[string]bool

func (n names) declare(name string) error {
	if n[name] {
		return fmt.Errorf("%.80q is used twice; give each its own", name)
	}
	n[name] = true
	return required(name)
}

func (n names) refer(name, list string) error {
	if name != "" && !n[name] {
		return fmt.Errorf("%.80q is not in %s; add it there, or leave the field out", name, list)
	}
	return nil
}
