package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

func hashCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hash <dir or zip>",
		Short: "Prints the Caddyfile line that approves a package",
		Long: `
Checks a package and prints the 'approve' line for a widget_approval block. If
the package is signed, the line holds only while the same key signs it.
`,
		Args: oneArg,
		RunE: run(func(cmd *cobra.Command, args []string) (result, error) {
			pkg, err := readPackage(cmd, args[0], widget.Read)
			if err != nil {
				return nil, err
			}
			return approvalOf(pkg), nil
		}),
	}
}

func verifyCommand() *cobra.Command {
	var signer string
	var ownOrigins bool
	cmd := &cobra.Command{
		Use:   "verify <dir or zip>",
		Short: "Checks a package and shows what it asks for",
		Long: `
Checks a package's files, manifest and signature, and shows who signed it and
what it may do once approved. An unsigned package passes, unless --fingerprint
names the key that must have signed it.

It warns of scripts and styles that will not load, and of syntax errors.
`,
		Args: oneArg,
		RunE: run(func(cmd *cobra.Command, args []string) (result, error) {
			var problems []string
			pkg, err := readPackage(cmd, args[0], func(fsys fs.FS) (pkg *widget.Package, err error) {
				if pkg, err = readToVerify(fsys); err == nil {
					problems, err = gate.ProblemsOf(&pkg.Manifest, pkg.Files, func(path string) ([]byte, error) { return fs.ReadFile(fsys, path) }, ownOrigins)
				}
				return pkg, err
			})
			if err != nil {
				return nil, err
			}
			// An empty value, as from an unset variable, must not turn the check off.
			if cmd.Flags().Changed("fingerprint") {
				if err := checkSigner(pkg, signer); err != nil {
					return nil, err
				}
			}
			warnOfProblems(cmd, problems)
			return summaryOf(pkg), nil
		}),
	}
	cmd.Flags().StringVar(&signer, "fingerprint", "", "Fail unless the key with this fingerprint signed the package")
	cmd.Flags().BoolVar(&ownOrigins, "own-origins", false, "Check the pages for an installation that has own_origins")
	return cmd
}

func warnOfProblems(cmd *cobra.Command, problems []string) {
	for _, problem := range problems {
		warn(cmd, "%s", problem)
	}
}

// readToVerify lets private names pass, since verify publishes nothing. A key is still an error.
func readToVerify(fsys fs.FS) (*widget.Package, error) {
	pkg, err := widget.Read(fsys)
	if errors.Is(err, widget.ErrPrivateName) {
		if pkg, err = widget.ReadAllowingSecrets(fsys); err == nil {
			err = pkg.CheckNames()
		}
	}
	return pkg, err
}

func readPackage(cmd *cobra.Command, name string, read func(fs.FS) (*widget.Package, error)) (*widget.Package, error) {
	return withSource(name, func(src source) (*widget.Package, error) {
		pkg, err := read(src)
		if err != nil {
			return nil, err
		}
		src.warn(cmd, pkg.Manifest)
		if path, err := filepath.Abs(name); err == nil && src.isFolder && filepath.Base(path) != string(pkg.Manifest.ID) {
			warn(cmd, "the folder is named %s; name it %s in widget_approval's root", filepath.Base(path), pkg.Manifest.ID)
		}
		return pkg, nil
	})
}

func checkSigner(pkg *widget.Package, fingerprint string) error {
	want, err := approvals.ParseFingerprint(fingerprint)
	if err != nil {
		return err
	}
	if got := approvals.FingerprintOf(pkg.Signer); got != want {
		return fmt.Errorf("%s is signed by %s, not by %s; ask its publisher for a copy signed with that key", pkg.Manifest.ID, cmp.Or(got, "no key"), want)
	}
	return nil
}

// approval names exactly one version of a widget.
type approval struct {
	ID          approvals.ID          `json:"id"`
	Version     string                `json:"version"`
	Hash        approvals.Hash        `json:"hash"`
	Fingerprint approvals.Fingerprint `json:"fingerprint"`
	Line        string                `json:"line"`
}

func approvalOf(pkg *widget.Package) approval {
	a := approval{ID: pkg.Manifest.ID, Version: pkg.Manifest.Version, Hash: pkg.Hash, Fingerprint: approvals.FingerprintOf(pkg.Signer)}
	a.Line = strings.TrimSpace(fmt.Sprintf("approve %s %s %s", a.ID, a.Hash, a.Fingerprint))
	return a
}

func (a approval) rows() [][]string { return [][]string{{a.Line}} }

// summary is what a person needs to decide on a package.
type summary struct {
	approval
	Name        string            `json:"name"`
	Kind        string            `json:"kind"`
	Files       int               `json:"files"`
	Bytes       int64             `json:"bytes"`
	Permissions []gate.Permission `json:"permissions"`
}

func summaryOf(pkg *widget.Package) summary {
	s := summary{approval: approvalOf(pkg), Name: pkg.Manifest.Name, Kind: pkg.Manifest.Kind, Files: len(pkg.Files), Permissions: gate.Permissions(nil, pkg.Manifest.Permissions)}
	for _, file := range pkg.Files {
		s.Bytes += file.Size
	}
	return s
}

func (s summary) rows() [][]string {
	kind := s.Kind
	if kind == widget.KindTrusted {
		kind += ": it runs in the host page with full access, whatever its permissions"
	}
	rows := [][]string{
		{"Widget", fmt.Sprintf("%s %s", s.ID, s.Version)},
		{"Name", s.Name},
		{"Kind", kind},
		filesRow(s.Files, s.Bytes),
		{"Hash", string(s.Hash)},
		{"Signer", signerName(s.Fingerprint)},
	}
	return append(rows, permissionRows("Permission", s.Permissions)...)
}

func filesRow(count int, bytes int64) []string {
	return []string{"Files", fmt.Sprintf("%d (%d bytes)", count, bytes)}
}

func signerName(key approvals.Fingerprint) string { return cmp.Or(string(key), "unsigned") }

func permissionRows(label string, permissions []gate.Permission) (rows [][]string) {
	for _, p := range permissions {
		rows = append(rows, []string{label, fmt.Sprintf("%s [%s]", p.Text, p.Name)})
	}
	return rows
}
