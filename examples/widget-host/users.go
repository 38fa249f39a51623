package main

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
)

const (
	userCookie    = "widget-host-user"
	cookieSeconds = 365 * 24 * 60 * 60
)

// signIn stands in for a real sign-in: each browser is a user.
func signIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie(userCookie); err != nil {
			// With Strict, someone who follows a link from another site would come without it, and be made a new user.
			http.SetCookie(w, &http.Cookie{Name: userCookie, Value: rand.Text(), MaxAge: cookieSeconds, HttpOnly: true, SameSite: http.SameSiteLaxMode})
		}
		next.ServeHTTP(w, r)
	})
}

// forUser takes the user from the sign-in. If the page could name one, it could read anyone's storage.
func forUser(serve func(w http.ResponseWriter, r *http.Request, user string)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookie, err := r.Cookie(userCookie)
		if err != nil {
			http.Error(w, "you are not signed in; allow cookies and reload the page", http.StatusUnauthorized)
			return
		}
		// A user's id is no secret, so it must not be the cookie itself.
		serve(w, r, fmt.Sprintf("%.12x", sha256.Sum256([]byte(cookie.Value))))
	})
}
