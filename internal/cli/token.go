package cli

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/internal/console"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// holderForm keeps a name to one Caddyfile token, with no placeholder in it.
var holderForm = regexp.MustCompile(`^[\pL\pM\pN._@+-]{1,64}$`)

func tokenCommand() *cobra.Command {
	var (
		apiKey, hostKey bool
		publishers      []string
		out             string
	)
	cmd := &cobra.Command{
		Use:   "token <who>",
		Short: "Makes a console token and its Caddyfile line",
		Long: `
Prints a new random token, and the widget_console line that admits it under the
given name. The line holds only the token's SHA-256. The token is saved nowhere,
so hand it to its holder now. With --out, it goes to a new file that only you can
read, and only the line is printed.

It is an approver's token, unless --api-key or --host-key makes it a program's.
`,
		Args: oneArg,
		RunE: run(func(cmd *cobra.Command, args []string) (result, error) {
			role := console.Approver
			switch {
			case apiKey && hostKey:
				return nil, errors.New("a key does one job; make one with --api-key and another with --host-key")
			case apiKey:
				role = console.APIKey
			case hostKey:
				role = console.HostKey
			}
			made, err := newToken(role, args[0], publishers)
			if err != nil || !cmd.Flags().Changed("out") {
				return made, err
			}
			return made.saveAs(out)
		}),
	}
	cmd.Flags().BoolVar(&apiKey, "api-key", false, "Make an API key, which uploads and lists widgets")
	cmd.Flags().BoolVar(&hostKey, "host-key", false, "Make a host key, which opens sessions, and exports and erases users' data")
	cmd.Flags().StringArrayVar(&publishers, "publisher", nil, "With --api-key or --host-key: limit it to this publisher's widgets (repeatable)")
	cmd.Flags().StringVarP(&out, "out", "o", "", "New file to save the token in, in place of printing it")
	return cmd
}

type token struct {
	Role       console.Role `json:"role"`
	Who        string       `json:"who"`
	Publishers []string     `json:"publishers,omitempty"`
	Token      string       `json:"token,omitempty"`
	SHA256     string       `json:"sha256"`
	Line       string       `json:"line"`
}

func newToken(role console.Role, who string, publishers []string) (token, error) {
	if !holderForm.MatchString(who) {
		return token{}, fmt.Errorf("%.80q cannot name a token's holder; write up to 64 letters, digits and . _ @ + -, with no spaces", who)
	}
	publishers, err := console.ParsePublishers(role, publishers)
	if err != nil {
		return token{}, fmt.Errorf("--publisher: %w", err)
	}
	secret := rand.Text()
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(secret)))
	line := strings.Join(append([]string{string(role), who, digest}, publishers...), " ")
	return token{role, who, publishers, secret, digest, line}, nil
}

// saveAs writes the token to a new file, and returns what is left to print.
func (t token) saveAs(name string) (token, error) {
	secret := t.Token
	t.Token = ""
	return t, widget.CreateSecretFile(name, []byte(secret+"\n"))
}

func (t token) rows() [][]string {
	if t.Token == "" {
		return [][]string{{t.Line}}
	}
	return [][]string{{"Token", t.Token}, {"Caddyfile", t.Line}}
}
