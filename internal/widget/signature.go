package widget

import (
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
)

const algorithm = "ed25519"

type signatureFile struct {
	SigVersion int    `json:"sigVersion"`
	Algorithm  string `json:"algorithm"`
	PublicKey  string `json:"publicKey"`
	Signature  string `json:"signature"`
}

// Sign returns a new widget.sig for a package, and the package as it will be with
// that file in it. A signature that is already there is ignored, right or wrong.
func Sign(fsys fs.FS, key ed25519.PrivateKey) (*Package, []byte, error) {
	found, err := scanWithoutSecrets(fsys)
	if err != nil {
		return nil, nil, err
	}
	pkg, err := contents{files: WithoutSignature(found.files), manifest: found.manifest}.verifyNew()
	if err != nil {
		return nil, nil, err
	}
	pkg.Signer = PublicKey(key)
	signature, err := encodeJSON(signatureFile{
		SigVersion: 1,
		Algorithm:  algorithm,
		PublicKey:  base64.StdEncoding.EncodeToString(pkg.Signer),
		Signature:  base64.StdEncoding.EncodeToString(ed25519.Sign(key, pkg.signedMessage())),
	})
	if err != nil {
		return nil, nil, err
	}
	// One more file may be one too many.
	if err := checkFiles(sortedByPath(append([]File{{Path: SignatureName, Size: int64(len(signature))}}, pkg.Files...))); err != nil {
		return nil, nil, fmt.Errorf("there is no room for %s: %w", SignatureName, err)
	}
	return pkg, signature, nil
}

func (p *Package) signedMessage() []byte {
	return fmt.Appendf(nil, "agentmux-widget-sig-v1\x00%s\x00%s\x00%s", p.Manifest.ID, p.Manifest.Version, p.Hash)
}

func (p *Package) verifySignature(data []byte) (ed25519.PublicKey, error) {
	var file signatureFile
	if err := decodeJSON(data, &file); err != nil {
		return nil, err
	}
	key, keyErr := ParsePublicKey(file.PublicKey)
	signature, signatureErr := decodeBase64(file.Signature, ed25519.SignatureSize)
	if err := cmp.Or(
		inField("sigVersion", checkFormatVersion(file.SigVersion)),
		inField("algorithm", oneOf(file.Algorithm, algorithm)),
		inField("publicKey", keyErr),
		inField("signature", signatureErr),
	); err != nil {
		return nil, err
	}
	if !ed25519.Verify(key, p.signedMessage(), signature) {
		return nil, errors.New("the signature does not match the files, so one was edited, added or removed after signing; restore them, or run `caddy widgets sign` again")
	}
	return key, nil
}
