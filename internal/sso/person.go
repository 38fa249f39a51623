package sso

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	maxEmailBytes = 254 // RFC 5321, 4.5.3.1
	maxNameLength = 64
)

// Person is someone whom the provider has vouched for.
type Person struct {
	Email string `json:"email"` // verified, and in lower case
	Name  string `json:"name,omitempty"`
	Group string `json:"group,omitempty"` // one of theirs that may approve

	// Issuer keeps a session from outlasting a change of provider.
	Issuer string `json:"issuer"`
}

// Who is the person's name for the audit trail. It begins with the verified
// address, so no choice of name passes for another approver or for the config.
func (p Person) Who() string {
	if p.Name == "" {
		return p.Email
	}
	return p.Email + " (" + p.Name + ")"
}

// Admits reports whether the settings let this person approve. They may have changed since the sign-in.
func (p *Provider) Admits(person Person) bool {
	isListed := slices.Contains(p.settings.Emails, person.Email) || person.Group != "" && slices.Contains(p.settings.Groups, person.Group)
	return isListed && person.Email != "" && person.Issuer == p.settings.Issuer
}

var emailForm = regexp.MustCompile(`^[^@\pZ\pC<>(),;*]+@[^@\pZ\pC<>(),;*]+$`)

// parseEmail folds only ASCII letters. Unicode's rules would turn the Kelvin sign into a k, and so one address into another.
func parseEmail(text string) (_ string, ok bool) {
	return strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII {
			return unicode.ToLower(r)
		}
		return r
	}, text), len(text) <= maxEmailBytes && emailForm.MatchString(text)
}

// ParseEmails reads the addresses that may approve.
func ParseEmails(list []string) (emails []string, _ error) {
	for _, text := range list {
		email, ok := parseEmail(text)
		if !ok {
			return nil, fmt.Errorf("%.300q is not an e-mail address; give each whole address as a word of its own, and use groups for many people", text)
		}
		emails = append(emails, email)
	}
	return emails, nil
}

// claims are what an ID token or the userinfo endpoint says. Providers differ in their types.
type claims map[string]any

func (c claims) text(name string) string {
	text, _ := c[name].(string)
	return text
}

func (c claims) list(name string) []any {
	if list, ok := c[name].([]any); ok {
		return list
	}
	return []any{c[name]} // some write one group as a string
}

// admit finds the person in claims that are all about one subject.
func (p *Provider) admit(sources ...claims) (Person, error) {
	person := Person{Issuer: p.settings.Issuer}
	var unverified, misspelled string
	for _, c := range sources {
		// An address counts only with the word of the same source that it is verified.
		email, ok := parseEmail(c.text("email"))
		if verified := c["email_verified"]; ok && (verified == true || verified == "true") {
			person.Email = cmp.Or(person.Email, email)
		} else if ok {
			unverified = email
		}
		person.Name = cmp.Or(person.Name, plainName(c.text("name")), plainName(c.text("given_name")+" "+c.text("family_name")))
		for _, item := range c.list(p.settings.GroupsClaim) {
			group, _ := item.(string)
			if slices.Contains(p.settings.Groups, group) {
				person.Group = cmp.Or(person.Group, group)
			} else if slices.ContainsFunc(p.settings.Groups, func(listed string) bool { return strings.EqualFold(listed, group) }) {
				misspelled = group
			}
		}
	}
	switch {
	case p.Admits(person):
		return person, nil
	case person.Email == "" && unverified != "":
		return Person{}, refusal("the provider does not say that %s is verified; verify it there, or have the provider send email_verified", unverified)
	case person.Email == "":
		return Person{}, refusal("the provider names no e-mail address for you; add one there, or have the provider send the email claim")
	case misspelled != "":
		return Person{}, refusal("%s may not approve widgets here, since the group %q is listed in another letter case; ask the server's operator to spell it so", person.Email, misspelled)
	default:
		return Person{}, refusal("%s may not approve widgets here; ask the server's operator to list the address, or a group that it is in", person.Email)
	}
}

func refusal(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// plainName keeps what names are made of, so that a name can neither end its brackets nor hold an address.
func plainName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.Nd) && !strings.ContainsRune(".,-'’·\u200c", r)
	})
	letters := []rune(strings.Join(words, " "))
	return strings.TrimSpace(string(letters[:min(len(letters), maxNameLength)]))
}
