package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"os"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/signeddoc"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
	"github.com/caddywidgets/caddy-widgets/normalize"
	"github.com/caddywidgets/caddy-widgets/web"
)

type documentFlags struct {
	keyFile, output, mimeType string
	noRuntime                 bool
}

func signDocumentCommand() *cobra.Command {
	var flags documentFlags
	cmd := &cobra.Command{
		Use:   "sign-document <file> --key <key file>",
		Short: "Signs a document for the Safe Content Frame shim",
		Long: `
Writes an envelope that the shim shows on an origin which belongs to your key,
where a host can run nothing else. HTML is normalized first, with the runtime
inline. The document has no address of its own, so relative URLs in it do not load.
`,
		Args: oneArg,
		RunE: run(func(_ *cobra.Command, args []string) (result, error) { return signDocument(args[0], flags) }),
	}
	addKeyFlag(cmd, &flags.keyFile)
	cmd.Flags().StringVarP(&flags.output, "out", "o", "", "File to write (default <file>.signed.json)")
	cmd.Flags().StringVar(&flags.mimeType, "type", "", "Media type (default from the file's extension)")
	cmd.Flags().BoolVar(&flags.noRuntime, "no-runtime", false, "Leave the remote component runtime out")
	return cmd
}

func signDocument(name string, flags documentFlags) (result, error) {
	key, err := loadKey(flags.keyFile)
	if err != nil {
		return nil, err
	}
	output := cmp.Or(flags.output, name+".signed.json")
	if _, notKey := loadKey(output); notKey == nil || isSameFile(output, name) {
		return nil, fmt.Errorf("the envelope would replace %s; give --out another name", output)
	}
	body, err := readFile(name, signeddoc.MaxBodyBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; name one file of up to %d MiB", name, err, signeddoc.MaxBodyBytes>>20)
	}
	if widget.IsKeyFile(body) {
		return nil, errors.New("that would publish the key; name the document to sign")
	}
	mimeType, body, err := prepareDocument(name, body, flags)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	envelope, err := signeddoc.Sign(key, mimeType, body)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(envelope)
	if err != nil {
		return nil, err
	}
	signed := signedDocument{output, mimeType, signeddoc.Salt(widget.PublicKey(key), ""), publicHalfOf(key)}
	return signed, replaceFile(output, append(data, '\n'))
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// prepareDocument decides the type, and normalizes a page.
func prepareDocument(name string, body []byte, flags documentFlags) (mimeType string, prepared []byte, err error) {
	mimeType = cmp.Or(flags.mimeType, filecache.TypeOf(name))
	if flags.mimeType == "" && mimeType == "application/octet-stream" {
		return "", nil, errors.New("its extension does not tell its type; give one, such as --type text/html")
	}
	if essence, err := signeddoc.CheckType(mimeType); err != nil || essence != "text/html" {
		return mimeType, body, err
	}
	_, parameters, _ := mime.ParseMediaType(mimeType) // checked above
	page := normalize.Options{Charset: parameters["charset"]}
	if !flags.noRuntime {
		// A Blob URL is no base for /rc-runtime.js, and this way the signature covers it.
		if page.Runtime, err = normalize.InlineRuntime(web.Runtime); err != nil {
			return "", nil, err
		}
	}
	prepared, charset, err := normalize.Bytes(body, page)
	if len(prepared) > signeddoc.MaxBodyBytes {
		err = fmt.Errorf("it is over %d MiB once normalized; make it smaller", signeddoc.MaxBodyBytes>>20)
	}
	return "text/html; charset=" + charset, prepared, err
}

type signedDocument struct {
	File       string `json:"file"`
	MIMEType   string `json:"mimeType"`
	SaltPrefix string `json:"saltPrefix"`
	publicHalf
}

func (d signedDocument) rows() [][]string {
	rows := [][]string{{"Envelope", d.File}, {"Holds", d.MIMEType}, {"Send as", signeddoc.MediaType}, {"Salt", d.SaltPrefix + "<instance>"}}
	return append(rows, d.publicHalf.rows()...)
}
