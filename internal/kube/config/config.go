// Package config turns a task's connection options, the K8S_AUTH_* variables and kubeconfig files into a
// client configuration, with the precedence of kubernetes.core.
//
// The first of these that applies is the base, and every option that is set is laid over it:
//
//  1. a host with whole credentials, in which case no file is read;
//  2. the kubeconfig or context that was named;
//  3. the pod's service account;
//  4. KUBECONFIG, else ~/.kube/config.
package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	defaultRequestTimeout = 30 * time.Second
	serviceAccountDir     = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// Connection says how to reach one API server, and as whom.
type Connection struct {
	// Config has no Timeout, which would cut watches short, and its Host holds no credentials.
	// Add to its WrapTransport with Config.Wrap: replacing it drops credential plugins and proxy headers.
	Config *rest.Config
	// Source says where the host and credentials came from, such as "kubeconfig /x, context y".
	Source string
	// Identity is the user as far as the credentials show it. It may be empty, and the server may disagree.
	Identity string
	// Proxy is the URL of the proxy on the way to the server, without credentials. It is empty if there is none.
	Proxy string
	// RequestTimeout bounds one request other than a watch.
	RequestTimeout time.Duration
	// Secrets are the credential values to mask, including those from variables and files.
	Secrets []string
	// Warnings are for the task's result.
	Warnings []string

	// context is the kubeconfig's that was used, if any.
	context string
	// memory is nil for a task that shares nothing.
	memory       Memory
	tunnelHeader http.Header
}

// profile is a server and a user in kubeconfig terms, whatever they were read from.
type profile struct {
	cluster clientcmdapi.Cluster
	user    clientcmdapi.AuthInfo
	// context and userName are the names of entries in the kubeconfig.
	context, userName string
	source            string

	// server and urlUser are the parts of the server's URL, once it is parsed.
	server  *url.URL
	urlUser *url.Userinfo
}

// Resolve works out the connection. It does not contact the API server, but may run the kubeconfig's credential plugin
// or refresh its OpenID Connect token. Its errors quote no credentials.
// memory, which may be nil, spares those if another task has done them.
func Resolve(opts Options, memory Memory) (*Connection, error) {
	return resolve(opts, memory, serviceAccountDir)
}

func resolve(opts Options, memory Memory, accountDir string) (*Connection, error) {
	timeout, err := requestTimeout(opts.RequestTimeout)
	if err != nil {
		return nil, err
	}
	s := readSettings(opts)
	p, err := baseProfile(s, accountDir)
	if err != nil {
		return nil, err
	}
	c := &Connection{Config: &rest.Config{}, Source: p.source, RequestTimeout: timeout, Warnings: s.warnings, context: p.context, memory: memory}
	c.addSecrets(opts.Secrets()...)
	c.addSecrets(embeddedSecrets(s.kubeconfig)...)

	// Credentials come last, because a plugin may ask for the server, authority and proxy.
	for _, step := range []func(*settings, *profile) error{
		c.setServer, c.setAuthority, c.setProxy, c.setClientCertificate, c.setCredentials, c.setImpersonation,
	} {
		if err := step(s, p); err != nil {
			return nil, fmt.Errorf("cannot connect with %s: %w", p.source, err)
		}
	}
	return c, nil
}

// requestTimeout reads zero as the default, so that the zero Options are usable.
func requestTimeout(seconds float64) (time.Duration, error) {
	const longest = 365 * 24 * 60 * 60
	switch {
	case seconds == 0:
		return defaultRequestTimeout, nil
	case seconds < 0 || math.IsNaN(seconds):
		return 0, fmt.Errorf("request_timeout must be a positive number of seconds, got: %v", seconds)
	}
	return time.Duration(min(seconds, longest) * float64(time.Second)), nil
}

func baseProfile(s *settings, accountDir string) (*profile, error) {
	if s.selfContained() {
		return &profile{source: s.origins()}, nil
	}
	named := s.kubeconfig != nil || s.context.isSet()

	var p *profile
	if !named {
		p = podProfile(accountDir)
	}
	if p == nil {
		var err error
		p, err = kubeconfigProfile(s)
		var missing *noKubeconfigError
		switch {
		case errors.As(err, &missing) && !named && s.host.isSet():
			// kubectl proxy and its like need no credentials.
			return &profile{source: s.origins() + " (no credentials or kubeconfig found)"}, nil
		case errors.As(err, &missing) && !named:
			return nil, fmt.Errorf("no cluster is configured: %w, and this is not a pod with a service account. "+
				"Set kubeconfig, or host and api_key (or K8S_AUTH_KUBECONFIG, or K8S_AUTH_HOST and K8S_AUTH_API_KEY)", err)
		case err != nil:
			return nil, err
		}
	}
	if origins := s.origins(); origins != "" {
		p.source += ", with " + origins
	}
	return p, nil
}

// podProfile returns nil outside a pod, and in a pod that has no service account mounted.
func podProfile(dir string) *profile {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return nil
	}
	token, authority := filepath.Join(dir, "token"), filepath.Join(dir, "ca.crt")
	for _, path := range []string{token, authority} {
		if _, err := os.Stat(path); err != nil {
			return nil
		}
	}
	return &profile{
		cluster: clientcmdapi.Cluster{Server: "https://" + net.JoinHostPort(host, port), CertificateAuthority: authority},
		user:    clientcmdapi.AuthInfo{TokenFile: token},
		source:  "the pod's service account",
	}
}

func (c *Connection) warnf(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}
