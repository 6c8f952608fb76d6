// Package pki is the sandbox's certificate authority. A test gets a client
// certificate with Load(".sandbox/pki") and CA.Client.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Pair is a certificate and its key, both in PEM.
type Pair struct {
	Cert, Key []byte
}

// TLS returns the pair for use in a tls.Config.
func (p Pair) TLS() (tls.Certificate, error) {
	return tls.X509KeyPair(p.Cert, p.Key)
}

// Write stores the pair as name.crt and name.key.
func (p Pair) Write(dir, name string) error {
	return errors.Join(
		os.WriteFile(filepath.Join(dir, name+".crt"), p.Cert, 0o600),
		os.WriteFile(filepath.Join(dir, name+".key"), p.Key, 0o600),
	)
}

// CA issues certificates.
type CA struct {
	Pair
	parsed tls.Certificate
}

// NewCA makes a self-signed authority. It has a key usage, without which Python 3.13 rejects it.
func NewCA(name string) (*CA, error) {
	pair, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	return parse(pair)
}

// Load reads ca.crt and ca.key from dir.
func Load(dir string) (*CA, error) {
	cert, certErr := os.ReadFile(filepath.Join(dir, "ca.crt"))
	key, keyErr := os.ReadFile(filepath.Join(dir, "ca.key"))
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, fmt.Errorf("loading the sandbox's CA: %w", err)
	}
	return parse(Pair{Cert: cert, Key: key})
}

func parse(pair Pair) (*CA, error) {
	parsed, err := pair.TLS()
	if err != nil {
		return nil, fmt.Errorf("parsing the CA: %w", err)
	}
	return &CA{Pair: pair, parsed: parsed}, nil
}

// Pool returns a pool that trusts this authority alone.
func (ca *CA) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.parsed.Leaf)
	return pool
}

// Client issues a certificate that Kubernetes reads as that user in those groups.
func (ca *CA) Client(user string, groups ...string) (Pair, error) {
	return issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, ca)
}

// Server issues a certificate for loopback and any further DNS names.
func (ca *CA) Server(names ...string) (Pair, error) {
	return issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "localhost"},
		DNSNames:    append([]string{"localhost"}, names...),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, ca)
}

// issue signs the template with ca, or with its own new key if ca is nil.
func issue(template *x509.Certificate, ca *CA) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().AddDate(1, 0, 0)
	parent, signer := template, any(key)
	if ca != nil {
		parent, signer = ca.parsed.Leaf, ca.parsed.PrivateKey
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return Pair{}, fmt.Errorf("signing a certificate for %s: %w", template.Subject.CommonName, err)
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return Pair{}, err
	}
	return Pair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}),
	}, nil
}
