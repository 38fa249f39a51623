package cli

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

func keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "keygen <key file>",
		Short: "Makes a key for signing packages or a catalog",
		Long: `
Saves a new Ed25519 key in a file that only you can read (on Windows, whoever can
read its folder), and prints its public half. It never replaces a file. Keep the
key outside every package, and keep a backup: a publisher is known by its key.
`,
		Args: oneArg,
		RunE: run(func(_ *cobra.Command, args []string) (result, error) {
			key, err := widget.CreateKeyFile(args[0])
			if err != nil {
				return nil, err
			}
			return newKey{args[0], publicHalfOf(key)}, nil
		}),
	}
}

func signCommand() *cobra.Command {
	var keyFile string
	cmd := &cobra.Command{
		Use:   "sign <dir> --key <key file>",
		Short: "Signs a package",
		Long: `
Writes widget.sig into a package, in place of any that is there, and prints the
'approve' line. Sign again after every change to the package.
`,
		Args: oneArg,
		RunE: run(func(cmd *cobra.Command, args []string) (result, error) {
			key, err := loadKey(keyFile)
			if err != nil {
				return nil, err
			}
			return withSource(args[0], func(src source) (result, error) { return sign(cmd, src, key) })
		}),
	}
	addKeyFlag(cmd, &keyFile)
	return cmd
}

func sign(cmd *cobra.Command, src source, key ed25519.PrivateKey) (result, error) {
	if !src.isFolder {
		return nil, errors.New("a zip cannot be signed in place; sign its folder, then run `caddy widgets pack`")
	}
	pkg, signature, err := widget.Sign(src, key)
	if err != nil {
		return nil, err
	}
	src.warn(cmd, pkg.Manifest)
	return approvalOf(pkg), replaceFile(filepath.Join(src.name, widget.SignatureName), signature)
}

func addKeyFlag(cmd *cobra.Command, keyFile *string) {
	cmd.Flags().StringVarP(keyFile, "key", "k", "", "Key file to sign with (required)")
}

func loadKey(name string) (ed25519.PrivateKey, error) {
	const remedy = "give --key a file that `caddy widgets keygen` made"

	if name == "" {
		return nil, errors.New("there is no key to sign with; " + remedy)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; %s", name, withoutPath(err), remedy)
	}
	defer file.Close()
	key, err := widget.ReadKey(file)
	if err != nil {
		return nil, fmt.Errorf("key file %s: %w", name, withoutPath(err))
	}
	return key, nil
}

type publicHalf struct {
	PublicKey   string                `json:"publicKey"`
	Fingerprint approvals.Fingerprint `json:"fingerprint"`
}

func publicHalfOf(key ed25519.PrivateKey) publicHalf {
	public := widget.PublicKey(key)
	return publicHalf{base64.StdEncoding.EncodeToString(public), approvals.FingerprintOf(public)}
}

func (p publicHalf) rows() [][]string {
	return [][]string{{"Public key", p.PublicKey}, {"Fingerprint", string(p.Fingerprint)}}
}

type newKey struct {
	File string `json:"file"`
	publicHalf
}

func (k newKey) rows() [][]string {
	return append([][]string{{"Key file", k.File}}, k.publicHalf.rows()...)
}
