package config

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/textfile"
)

// setServer moves credentials in the URL into the profile, so that no message that shows the URL can leak them.
func (c *Connection) setServer(s *settings, p *profile) error {
	server := s.host
	if !server.isSet() {
		server = setting{strings.TrimSpace(p.cluster.Server), "the cluster's server"}
	}
	if !server.isSet() {
		return errors.New("the cluster has no server")
	}
	address, err := parseURL(server, "https", "http")
	if err != nil {
		return err
	}
	if address.User != nil {
		p.urlUser, address.User = address.User, nil
		password, _ := p.urlUser.Password()
		c.addSecrets(password)
	}
	address.RawQuery, address.Fragment = "", ""
	c.Config.Host = strings.TrimRight(address.String(), "/")
	c.Config.DisableCompression = p.cluster.DisableCompression
	p.server = address
	return nil
}

// parseURL assumes the first scheme where there is none. Its errors leave out the URL, which may hold a password.
func parseURL(s setting, schemes ...string) (*url.URL, error) {
	text := s.value
	if !strings.Contains(text, "://") {
		text = schemes[0] + "://" + text
	}
	address, err := url.Parse(text)
	// An @ after the host means that a / ? or # in a password ended the host early.
	if err != nil || address.Hostname() == "" ||
		address.User == nil && strings.Contains(text, "@") && strings.Contains(address.Host, ":") {
		return nil, fmt.Errorf("%s is not a valid URL: write it as %s://HOST:PORT, and percent-encode any password in it",
			s.from, schemes[0])
	}
	if !slices.Contains(schemes, address.Scheme) {
		return nil, fmt.Errorf("%s has the scheme %q; it must be one of: %s", s.from, address.Scheme, strings.Join(schemes, ", "))
	}
	return address, nil
}

func (c *Connection) setAuthority(s *settings, p *profile) error {
	if p.server.Scheme != "https" {
		return nil
	}
	c.Config.ServerName = p.cluster.TLSServerName
	c.Config.Insecure = p.cluster.InsecureSkipTLSVerify
	if s.validateCerts != nil {
		c.Config.Insecure = !*s.validateCerts
	} else if c.Config.Insecure && s.caCert.isSet() {
		c.warnf("%s is ignored, because the kubeconfig sets insecure-skip-tls-verify: set validate_certs to true", s.caCert.from)
	}
	if c.Config.Insecure {
		return nil
	}
	authority, err := readPEM(s.caCert, "certificate-authority", p.cluster.CertificateAuthorityData, p.cluster.CertificateAuthority)
	if err != nil || authority.from == "" {
		return err
	}
	if !x509.NewCertPool().AppendCertsFromPEM(authority.data) {
		return fmt.Errorf("%s holds no PEM certificate", authority.from)
	}
	c.Config.CAData = authority.data
	return nil
}

// pemFile is a certificate or key, with the words that name it. They are empty if none is configured.
type pemFile struct {
	data []byte
	from string
}

// readPEM takes the option's file, else the kubeconfig field's data, else that field's file.
func readPEM(option setting, field string, data []byte, path string) (pemFile, error) {
	if !option.isSet() && len(data) > 0 {
		return pemFile{data, field + "-data"}, nil
	}
	path = cmp.Or(option.value, path)
	if path == "" {
		return pemFile{}, nil
	}
	from := fmt.Sprintf("%s (%s)", showPath(path), cmp.Or(option.from, field))
	data, err := readFile(strings.TrimSpace(path))
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return pemFile{}, fmt.Errorf("cannot read %s: %w", from, err)
	}
	return pemFile{data, from}, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
