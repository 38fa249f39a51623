package broker

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// sensitive finds the words for credentials, the files that hold them, and well-known shapes of them.
var sensitive = regexp.MustCompile(`(?i)(^|[^a-z])(` +
	`pass(word|wd|phrase|code)s?|secrets?|credentials?|tokens?|cookies?|bearer|authorization|keychain|2fa|mfa|otp|` +
	`(api|access|private|signing|ssh|gpg|auth)[ _-]?keys?|(seed|recovery)[ _-]?(phrase|code)s?|` +
	`id_(rsa|ed25519|ecdsa)|etc/shadow)([^a-z]|$)` +
	`|\.(env|ssh|aws|netrc|npmrc)\b` +
	`|\b(AKIA[A-Z0-9]{16}|AIza[\w-]{30}|gh[pousr]_\w{20}|github_pat_|glpat-|sk[-_][\w-]{16}|xox[abprs]-|eyJ[\w-]{8,}\.[\w-]{8})` +
	`|://[^/\s:@]+:[^/\s@]+@`)

// isSensitive is a hint for the host, not a defence: a widget can always word a thing another way.
func isSensitive(text string) bool {
	return sensitive.MatchString(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) { // invisible, but an agent reads past it
			return -1
		}
		return r
	}, norm.NFKC.String(text)))
}
