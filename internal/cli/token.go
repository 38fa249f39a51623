package cli

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"
)

// holderForm keeps a name to one Caddyfile token, with no placeholder in it.
var holderForm = regexp.MustCompile(`^[\pL\pM\pN._@+-]{1,64}$`)

func tokenCommand() *cobra.Command {
	var apiKey bool
	cmd := &cobra.Command{
		Use:   "token <who>",
		Short: "Makes a console token and its Caddyfile line",
		Long: `
Prints a new random token, and the widget_console line that admits it under the
given name. The line holds only the token's SHA-256. The token is saved nowhere,
so hand it to its holder now.
`,
		Args: oneArg,
		RunE: run(func(_ *cobra.Command, args []string) (result, error) {
			if apiKey {
				return newToken("api_key", args[0])
			}
			return newToken("approver", args[0])
		}),
	}
	cmd.Flags().BoolVar(&apiKey, "api-key", false, "Make an API key, which can ask for approval but not give it")
	return cmd
}

type token struct {
	Role   string `json:"role"`
	Who    string `json:"who"`
	Token  string `json:"token"`
	SHA256 string `json:"sha256"`
	Line   string `json:"line"`
}

func newToken(role, who string) (token, error) {
	if !holderForm.MatchString(who) {
		return token{}, fmt.Errorf("%.80q cannot name a token's holder; write up to 64 letters, digits and . _ @ + -, with no spaces", who)
	}
	secret := rand.Text()
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(secret)))
	return token{role, who, secret, digest, fmt.Sprintf("%s %s %s", role, who, digest)}, nil
}

func (t token) rows() [][]string { return [][]string{{"Token", t.Token}, {"Caddyfile", t.Line}} }
