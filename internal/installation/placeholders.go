package installation

import (
	"errors"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// Caddy's own message would quote what stands in braces, which may be part of a secret.
var errPlaceholder = errors.New("has a placeholder that is empty or unknown; set its variable, or check that its file can be read")

// Expand replaces the global placeholders of a setting that may be secret, and
// returns what each stood for too. Put the setting's name before its error.
func Expand(setting string) (value string, parts []string, err error) {
	value, err = caddy.NewReplacer().ReplaceFunc(setting, func(_ string, found any) (any, error) {
		// An editor may have saved a file with a byte order mark and a line end.
		text := strings.TrimSpace(string(widget.Text([]byte(caddy.ToString(found)))))
		parts = append(parts, text)
		return text, nil
	})
	if err != nil || slices.Contains(parts, "") {
		return "", nil, errPlaceholder
	}
	return value, parts, nil
}

// WarnOfWrittenSecret is for a setting whose secret comes from no placeholder.
func WarnOfWrittenSecret(logger *zap.Logger, setting string) {
	logger.Warn("a secret is written out in the config, which the admin API and the saved config will show; "+
		"write it as a placeholder such as {env.NAME}, not {$NAME}", zap.String("setting", setting))
}
