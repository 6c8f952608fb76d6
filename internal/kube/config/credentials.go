package config

import (
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"k8s.io/client-go/rest"

	"virtgo.kubevirt/internal/textfile"
)

func (c *Connection) setClientCertificate(s *settings, p *profile) error {
	if p.server.Scheme != "https" {
		return nil
	}
	cert, err := readPEM(s.clientCert, "client-certificate", p.user.ClientCertificateData, p.user.ClientCertificate)
	if err != nil {
		return err
	}
	key, err := readPEM(s.clientKey, "client-key", p.user.ClientKeyData, p.user.ClientKey)
	if err != nil {
		return err
	}
	switch {
	case cert.from == "" && key.from == "":
		return nil
	case cert.from == "":
		return fmt.Errorf("the key %s has no certificate: set client_cert", key.from)
	case key.from == "" && !strings.Contains(string(cert.data), "PRIVATE KEY"):
		return fmt.Errorf("the certificate %s has no key: set client_key", cert.from)
	case key.from == "":
		key = cert
	}
	pair, err := tls.X509KeyPair(cert.data, key.data)
	if err != nil {
		return fmt.Errorf("cannot use the certificate %s with the key %s: %w", cert.from, key.from, err)
	}
	c.Config.CertData, c.Config.KeyData = cert.data, key.data
	c.Identity = pair.Leaf.Subject.CommonName
	c.addSecrets(string(key.data), base64.StdEncoding.EncodeToString(key.data))
	if s.apiKey.isSet() && !s.clientCert.isSet() {
		c.warnf("%s is sent along with the kubeconfig's client certificate for %q, and an API server that accepts "+
			"the certificate ignores the token. Set host too, so that the kubeconfig is not read", s.apiKey.from, c.Identity)
	}
	return nil
}

// setCredentials picks the one source of the Authorization header. A client certificate applies alongside it.
func (c *Connection) setCredentials(s *settings, p *profile) error {
	user := &p.user
	c.addSecrets(s.apiKey.value, s.password.value, user.Token, user.Password)

	var err error
	switch {
	case s.apiKey.isSet():
		err = c.useToken(s.apiKey)
	case s.username.isSet() && s.password.isSet():
		c.useBasic(s.username.value, s.password.value)
	case s.host.isSet() && p.urlUser != nil:
		c.useURLUser(p)
	case hasProviderToken(user.AuthProvider):
		err = c.useAuthProvider(s, p)
	case user.Token != "":
		err = c.useToken(setting{user.Token, "the user's token"})
	case user.TokenFile != "":
		err = c.useTokenFile(user.TokenFile)
	case user.Exec != nil:
		err = c.usePlugin(p)
	case s.username.isSet() || user.Username != "":
		c.useBasic(cmp.Or(s.username.value, user.Username), cmp.Or(s.password.value, user.Password))
		if p.urlUser != nil {
			c.Identity = ""
		}
	case p.urlUser != nil:
		c.useURLUser(p)
	case user.AuthProvider != nil && c.Config.CertData == nil:
		err = fmt.Errorf("the auth-provider %q holds no token: log in again, or move to an exec plugin", user.AuthProvider.Name)
	default:
		return nil
	}
	if p.server.Scheme == "http" && !isLoopback(p.server.Hostname()) {
		c.warnf("credentials are sent unencrypted to %s", c.Config.Host)
	}
	return err
}

func (c *Connection) useToken(s setting) error {
	token := strings.TrimSpace(s.value)
	if scheme, value, found := strings.Cut(token, " "); found && strings.EqualFold(scheme, "bearer") {
		token = strings.TrimSpace(value)
	}
	switch {
	case token == "":
		return fmt.Errorf("%s is empty", s.from)
	case token == "REDACTED":
		return fmt.Errorf("%s was redacted: kubectl config view needs --raw to show it", s.from)
	case strings.ContainsFunc(token, unicode.IsControl):
		return fmt.Errorf("%s holds a line break or another control character", s.from)
	}
	c.Config.BearerToken = token
	c.noteToken(token)
	return nil
}

// useTokenFile leaves the path with client-go, which reads it again every minute: a pod's token is rotated.
func (c *Connection) useTokenFile(path string) error {
	token, err := readFile(path)
	var text []byte
	if err == nil {
		text, err = textfile.Decode(token)
	}
	if err != nil {
		return fmt.Errorf("cannot read the token file %s: %w", showPath(path), err)
	}
	if err := c.useToken(setting{string(text), "the token file " + path}); err != nil {
		return err
	}
	// client-go would send a byte order mark or a Bearer prefix as part of the token.
	if strings.TrimSpace(string(token)) == c.Config.BearerToken {
		c.Config.BearerTokenFile = textfile.ExpandHome(path)
	}
	return nil
}

func (c *Connection) noteToken(token string) {
	c.addSecrets(token)
	c.Identity = cmp.Or(c.Identity, tokenSubject(token))
}

func (c *Connection) useBasic(username, password string) {
	c.Config.Username, c.Config.Password = username, password
	c.Identity = cmp.Or(c.Identity, username)
	c.addSecrets(password, basicToken(username+":"+password))
}

// useURLUser gives no identity: an Ansible operator's proxy takes an encoded owner reference as the user name.
func (c *Connection) useURLUser(p *profile) {
	identity := c.Identity
	password, _ := p.urlUser.Password()
	c.useBasic(p.urlUser.Username(), password)
	c.Identity = identity
}

func (c *Connection) setImpersonation(s *settings, p *profile) error {
	as := rest.ImpersonationConfig{
		UserName: p.user.Impersonate,
		UID:      p.user.ImpersonateUID,
		Groups:   p.user.ImpersonateGroups,
		Extra:    p.user.ImpersonateUserExtra,
	}
	if s.impersonateUser.isSet() {
		// The kubeconfig's groups and uid describe another user.
		as = rest.ImpersonationConfig{UserName: s.impersonateUser.value}
	}
	if s.impersonateGroups != nil {
		as.Groups = s.impersonateGroups
	}
	if as.UserName == "" && len(as.Groups) > 0 {
		return errors.New("impersonate_groups needs impersonate_user: Kubernetes cannot impersonate a group alone")
	}
	c.Config.Impersonate = as
	c.Identity = cmp.Or(as.UserName, c.Identity)
	return nil
}

// tokenSubject returns the service account that a JSON Web Token is for. Other subjects are opaque to us:
// the server may map any claim to the user's name.
func tokenSubject(token string) string {
	if subject := claimsOf(token).Subject; strings.HasPrefix(subject, "system:serviceaccount:") {
		return subject
	}
	return ""
}

type claims struct {
	Subject string  `json:"sub"`
	Expiry  float64 `json:"exp"`
}

// claimsOf is empty for anything but a JSON Web Token.
func claimsOf(token string) (found claims) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return claims{}
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &found) != nil {
		return claims{}
	}
	return found
}

func basicToken(userAndPassword string) string {
	return base64.StdEncoding.EncodeToString([]byte(userAndPassword))
}
