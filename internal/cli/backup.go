package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/internal/store"
)

const databaseHelp = `
It opens the database itself, so it works whether or not Caddy runs. The database
is the one that the config gives the widget_approval block of that --name, unless
--database names another. Run it as Caddy's user, with Caddy's variables.
`

func backupCommand() *cobra.Command {
	var flags databaseFlags
	cmd := &cobra.Command{
		Use:   "backup <file>",
		Short: "Writes an installation's decisions, files and users' data to a file",
		Long: `
Writes all that an installation holds, as it is at one moment, to a new file. The
file has the secret behind every address and session, and every user's data, so
only its owner can read it.
` + databaseHelp,
		Args: oneArg,
		RunE: run(flags.backup),
	}
	flags.addTo(cmd)
	return cmd
}

func restoreCommand() *cobra.Command {
	var flags databaseFlags
	cmd := &cobra.Command{
		Use:   "restore <file>",
		Short: "Fills an installation's database from a backup",
		Long: `
Fills a database from a backup, whole or not at all. A backup of SQLite restores
into PostgreSQL, and the other way round. Nodes that are running follow it.
` + databaseHelp,
		Args: oneArg,
		RunE: run(flags.restore),
	}
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&flags.replace, "replace", false, "Discard the decisions and data that the database holds")
	return cmd
}

type transferred struct {
	File     string `json:"file"`
	Database string `json:"database"`
	store.Summary
}

func (t transferred) rows() [][]string {
	return [][]string{{"File", t.File}, {"Database", t.Database}, {"Audit entries", fmt.Sprint(t.Events)}, {"Users' keys", fmt.Sprint(t.Keys)}}
}

func (f *databaseFlags) backup(cmd *cobra.Command, args []string) (result, error) {
	name := args[0]
	if _, err := os.Lstat(name); err == nil {
		return nil, fmt.Errorf("%s exists; give the backup another name, or move that file away", name)
	}
	s, location, err := f.open(store.Options{})
	errNothing := fmt.Errorf("%s holds no installation; check --config and --name. A gate with only approve lines has no database", location)
	if errors.Is(err, fs.ErrNotExist) && !location.IsZero() {
		return nil, errNothing
	} else if err != nil {
		return nil, err
	}
	defer s.Close()

	res := transferred{File: name, Database: location.String()}
	err = writeAndRename(name, 0o600, func(file io.Writer) (err error) {
		buffered := bufio.NewWriter(file)
		res.Summary, err = s.Backup(cmd.Context(), buffered)
		return cmp.Or(err, buffered.Flush())
	})
	if errors.Is(err, store.ErrNoInstallation) {
		return nil, errNothing
	} else if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w; check the database, and that the file's folder exists and has room", name, withoutPath(err))
	}
	return res, nil
}

func (f *databaseFlags) restore(cmd *cobra.Command, args []string) (result, error) {
	file, err := os.Open(args[0])
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; give a file that `caddy widgets backup` wrote", args[0], withoutPath(err))
	}
	defer file.Close()
	s, location, err := f.open(store.Options{Create: true})
	if err != nil {
		return nil, err
	}
	defer s.Close()

	summary, err := s.Restore(cmd.Context(), file, store.RestoreOptions{Replace: f.replace, Rename: cmd.Flags().Changed("name")})
	switch {
	case errors.Is(err, store.ErrNotEmpty):
		return nil, fmt.Errorf("%s has decisions or users' data; add --replace to discard them", location)
	case errors.Is(err, store.ErrOtherName):
		return nil, fmt.Errorf("%w; give --name the name that the restored installation is to have", err)
	case errors.Is(err, store.ErrDamagedFile):
		return nil, fmt.Errorf("%s is damaged; stop Caddy, move that file away with its -wal and -shm, and restore again", location)
	}
	return transferred{args[0], location.String(), summary}, err
}
