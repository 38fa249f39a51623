package sso

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// An audit entry's author is one address, and perhaps a name that cannot pass for another.
var oneAuthor = regexp.MustCompile(`^[^@\s()\pC]+@[^@\s()\pC]+( \([^@()\p{Cc}\x{202a}-\x{202e}]+\))?$`)

func FuzzClaimsAdmitOnlyAListedPersonWithAVerifiedAddress(f *testing.F) {
	f.Add(`{"email":"Ada@example.com","email_verified":true,"name":"A) b@c.d (\u202e"}`, `{}`)
	f.Add(`{"email":"ada@example.com"}`, `{"email_verified":"true","email":"other@example.com"}`)
	f.Add(`{"groups":[1,"approvers"]}`, `{"email":"other@example.com","email_verified":true,"given_name":"O"}`)
	f.Add(`{"groups":{"approvers":1},"email":["ada@example.com"],"email_verified":[true]}`, `null`)
	provider, err := New(Settings{Issuer: "https://login.test", ClientID: "a", ClientSecret: "b", Emails: []string{"ada@example.com"}, Groups: []string{"approvers"}})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, idToken, userInfo string) {
		sources := make([]claims, 2)
		if json.Unmarshal([]byte(idToken), &sources[0]) != nil || json.Unmarshal([]byte(userInfo), &sources[1]) != nil {
			return
		}
		person, err := provider.admit(sources...)
		if err != nil {
			return
		}
		isVerified, isListed := false, person.Email == "ada@example.com"
		for _, c := range sources {
			email, _ := c["email"].(string)
			groups, _ := c["groups"].([]any)
			isVerified = isVerified || len(email) == len(person.Email) && strings.EqualFold(email, person.Email) && (c["email_verified"] == true || c["email_verified"] == "true")
			isListed = isListed || c["groups"] == "approvers" || slices.Contains(groups, "approvers")
		}
		if !isVerified || !isListed || !oneAuthor.MatchString(person.Who()) {
			t.Fatalf("%s and %s admit %q", idToken, userInfo, person.Who())
		}
	})
}
