package config

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientauth "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // registers the provider with client-go
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"virtgo.kubevirt/internal/guard"
)

const oidcProvider = "oidc"

func hasProviderToken(provider *clientcmdapi.AuthProviderConfig) bool {
	if provider == nil {
		return false
	}
	if provider.Name == oidcProvider {
		return provider.Config["id-token"] != "" || provider.Config["refresh-token"] != ""
	}
	return provider.Config["access-token"] != ""
}

func (c *Connection) useAuthProvider(s *settings, p *profile) error {
	provider := p.user.AuthProvider
	config := provider.Config
	c.addSecrets(config["id-token"], config["refresh-token"], config["client-secret"])
	switch {
	case provider.Name != oidcProvider:
		// client-go has dropped the gcp and azure providers, but a token that they stored works until it expires.
		return c.useToken(setting{config["access-token"], "the auth-provider's access-token"})
	case config["refresh-token"] == "":
		return c.useToken(setting{config["id-token"], "the auth-provider's id-token"})
	}
	store := tokenStore{user: p.userName}
	if s.persistConfig != nil && *s.persistConfig {
		store.path = p.user.LocationOfOrigin
		if store.path == "" {
			c.warnf("persist_config has no effect, because the kubeconfig is not a file")
		}
	}
	client, err := rest.GetAuthProvider(c.Config.Host, provider, store)
	if err != nil {
		return fmt.Errorf("the user's oidc auth-provider is not usable: %w", err)
	}
	source := &openID{client: client, timeout: c.RequestTimeout, secrets: c.Secrets}
	return c.useRenewable(c.shared(source.token, p, config, store.path))
}

// openID takes tokens from client-go's provider. Left in the transport, that provider would wait for the issuer
// without limit, and its failures would pass for the API server's.
type openID struct {
	client  rest.AuthProvider
	timeout time.Duration
	secrets []string
}

func (o *openID) token(ctx context.Context) (*credential, error) {
	var sent tokenCatcher
	done := make(chan error, 1)
	go func() {
		done <- guard.Panics(func() error {
			_, err := o.client.WrapTransport(&sent).RoundTrip(&http.Request{Header: http.Header{}})
			return err
		})()
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(o.timeout):
		err = fmt.Errorf("the issuer gave no answer in %s (request_timeout)", o.timeout)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot refresh the OpenID Connect token: %s", lastWords(err.Error(), o.secrets))
	}
	// The provider refreshes a token this long before it expires.
	const early = 10 * time.Second
	expiry := metav1.NewTime(time.Unix(int64(claimsOf(sent.token).Expiry), 0).Add(-early))
	return &credential{status: clientauth.ExecCredentialStatus{Token: sent.token, ExpirationTimestamp: &expiry}}, nil
}

// tokenCatcher keeps a request's bearer token, and sends nothing.
type tokenCatcher struct{ token string }

func (c *tokenCatcher) RoundTrip(request *http.Request) (*http.Response, error) {
	c.token = strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
	return &http.Response{Body: http.NoBody}, nil
}

// tokenStore writes refreshed tokens to the file that defines the user. Without a path it forgets them.
type tokenStore struct{ path, user string }

func (s tokenStore) Persist(providerConfig map[string]string) error {
	if s.path == "" {
		return nil
	}
	if err := s.write(providerConfig); err != nil {
		return fmt.Errorf("persist_config cannot write kubeconfig %s: %w", s.path, err)
	}
	return nil
}

func (s tokenStore) write(providerConfig map[string]string) error {
	content, err := readFile(s.path)
	if err != nil {
		return err
	}
	config, err := parseKubeconfig(content)
	if err != nil {
		return err
	}
	user := config.AuthInfos[s.user]
	if user == nil || user.AuthProvider == nil {
		return errors.New("the user's auth-provider is no longer in it")
	}
	user.AuthProvider.Config = providerConfig
	if content, err = clientcmd.Write(*config); err != nil {
		return err
	}
	return replaceFile(s.path, content)
}

// replaceFile never lets another fork read half a file. It keeps a symbolic link and the file's mode.
func replaceFile(path string, content []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Chmod(info.Mode().Perm()), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
