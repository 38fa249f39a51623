package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"time"
)

const certificateFile, keyFile = "certificate.pem", "key.pem"

// writeCertificate gives the server a certificate, and returns the settings of a client that trusts it.
func (s *server) writeCertificate() (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{DNSNames: []string{"*." + domain}, NotBefore: time.Now(), NotAfter: time.Now().AddDate(0, 1, 0)}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyBytes, keyErr := x509.MarshalPKCS8PrivateKey(key)
	certificatePEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes})

	client := &tls.Config{ServerName: hostOf(0), RootCAs: x509.NewCertPool()}
	client.RootCAs.AppendCertsFromPEM(certificatePEM)
	return client, errors.Join(certificateErr, keyErr, s.write(".", file{certificateFile, string(certificatePEM)}, file{keyFile, string(keyPEM)}))
}
