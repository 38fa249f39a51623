// Package identity signs the tokens by which a widget tells a server who its user is.
//
// The threats are a server that replays a token at another, and publishers who
// compare notes on a user. So a token names one origin, and each publisher knows
// the user by another id. The key and the ids are derived from the
// installation's secret, so every node has the same, and nothing is stored.
package identity

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/base64"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// KeysPath is where a gate publishes the key.
const KeysPath = "/_widgets/jwks.json"

const (
	lifetime = 5 * time.Minute

	// backdating is for a verifier whose clock is behind, and who refuses a token from the future.
	backdating = 30 * time.Second
)

// Issuer signs the tokens of one installation.
type Issuer struct {
	Ledger *approvals.Ledger

	// Origin returns the URL under which a widget is served, or nothing.
	Origin func(approvals.ID) string

	last atomic.Pointer[key]
}

type key struct {
	seed   string
	signer jose.Signer
	public jose.JSONWebKey
}

// Token returns a JWT that names a widget and its user to the origin that is its audience.
func (i *Issuer) Token(id approvals.ID, user, audience string) (string, error) {
	snapshot, k, err := i.current()
	if err != nil {
		return "", err
	}
	issued := time.Now().Add(-backdating)
	return jwt.Signed(k.signer).Claims(jwt.Claims{
		Issuer:   i.Origin(id),
		Subject:  snapshot.Sign("widget-identity-subject-v1", id.Publisher(), user),
		Audience: jwt.Audience{audience},
		IssuedAt: jwt.NewNumericDate(issued),
		Expiry:   jwt.NewNumericDate(issued.Add(lifetime)),
	}).Claims(map[string]any{"widget": id}).Serialize()
}

// Keys returns the public keys that verify the tokens.
func (i *Issuer) Keys() (jose.JSONWebKeySet, error) {
	_, k, err := i.current()
	if err != nil {
		return jose.JSONWebKeySet{}, err
	}
	return jose.JSONWebKeySet{Keys: []jose.JSONWebKey{k.public}}, nil
}

// current derives the key again if the secret has changed, as it may in a restore.
func (i *Issuer) current() (*approvals.Snapshot, *key, error) {
	snapshot, err := i.Ledger.Snapshot()
	if err != nil {
		return nil, nil, err
	}
	const purpose = "widget-identity-key-v1"
	seed := snapshot.Sign(purpose, "1") + snapshot.Sign(purpose, "2") // each has 128 bits
	k := i.last.Load()
	if k == nil || k.seed != seed {
		if k, err = deriveKey(seed); err != nil {
			return nil, nil, err
		}
		i.last.Store(k)
	}
	return snapshot, k, nil
}

// deriveKey makes a key for ES256, which more JWT libraries verify than EdDSA.
func deriveKey(seed string) (*key, error) {
	var private *ecdsa.PrivateKey
	// About one number in 2^32 is too large for the curve.
	for scalar := sha256.Sum256([]byte(seed)); private == nil; scalar = sha256.Sum256(scalar[:]) {
		private, _ = ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar[:])
	}
	pair := jose.JSONWebKey{Key: private, Algorithm: string(jose.ES256), Use: "sig"}
	thumbprint, err := pair.Thumbprint(crypto.SHA256)
	if err != nil {
		return nil, err
	}
	pair.KeyID = base64.RawURLEncoding.EncodeToString(thumbprint)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: pair}, new(jose.SignerOptions).WithType("JWT"))
	return &key{seed, signer, pair.Public()}, err
}
