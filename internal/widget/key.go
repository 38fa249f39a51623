package widget

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"filippo.io/edwards25519"
)

type keyFile struct {
	Algorithm string `json:"algorithm"`
	Seed      string `json:"seed"`
	PublicKey string `json:"publicKey"`
}

// PublicKey returns the public half of a signing key.
func PublicKey(key ed25519.PrivateKey) ed25519.PublicKey {
	return ed25519.PublicKey(bytes.Clone(key[ed25519.SeedSize:]))
}

// ParsePublicKey reads a public key in base64. It refuses the keys of small order, such as a
// placeholder of zeros: crypto/ed25519 accepts signatures for them that need no secret.
func ParsePublicKey(text string) (ed25519.PublicKey, error) {
	key, err := decodeBase64(text, ed25519.PublicKeySize)
	if err != nil {
		return nil, err
	}
	if point, err := new(edwards25519.Point).SetBytes(key); err == nil && point.MultByCofactor(point).Equal(edwards25519.NewIdentityPoint()) == 1 {
		return nil, errors.New("anyone can sign with this key; use one that `caddy widgets keygen` made")
	}
	return key, nil
}

// CreateKeyFile saves a new signing key that only its owner can read. It never
// replaces a file: a publisher's key cannot be made again.
func CreateKeyFile(name string) (ed25519.PrivateKey, error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	data, err := encodeJSON(keyFile{
		Algorithm: algorithm,
		Seed:      base64.StdEncoding.EncodeToString(key.Seed()),
		PublicKey: base64.StdEncoding.EncodeToString(public),
	})
	if err != nil {
		return nil, err
	}
	if err := CreateSecretFile(name, data); err != nil {
		return nil, err
	}
	return key, nil
}

// CreateSecretFile saves data in a new file that only its owner can read.
func CreateSecretFile(name string, data []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, and a new secret never replaces a file; choose another name", name)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}

// ReadKey reads a key file.
func ReadKey(r io.Reader) (ed25519.PrivateKey, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxKeyFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxKeyFileBytes {
		return nil, fmt.Errorf("it is over %d KiB, so it is no key file; use one that `caddy widgets keygen` made", MaxKeyFileBytes>>10)
	}
	var file keyFile
	if err := decodeJSON(data, &file); err != nil {
		return nil, err
	}
	seed, seedErr := decodeBase64(file.Seed, ed25519.SeedSize)
	public, publicErr := decodeBase64(file.PublicKey, ed25519.PublicKeySize)
	if err := cmp.Or(
		inField("algorithm", oneOf(file.Algorithm, algorithm)),
		inField("seed", seedErr),
		inField("publicKey", publicErr),
	); err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	if !bytes.Equal(PublicKey(key), public) {
		return nil, errors.New("publicKey: it does not belong to the seed; restore the file as it was written")
	}
	return key, nil
}
