package config

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

const variablePrefix = "K8S_AUTH_"

// setting is a value with the name of the option or variable that gave it.
type setting struct{ value, from string }

func (s setting) isSet() bool { return s.value != "" }

// settings are the options, each filled in from its variables where the task left it out.
type settings struct {
	kubeconfig                    any
	kubeconfigFrom                string
	context, host                 setting
	apiKey, username, password    setting
	caCert, clientCert, clientKey setting
	proxy, noProxy                setting
	impersonateUser               setting
	impersonateGroups             []string
	proxyHeaders                  ProxyHeaders
	validateCerts, persistConfig  *bool
	warnings                      []string
}

func readSettings(opts Options) *settings {
	s := &settings{
		context:           pick(opts.Context, "context").trimmed(),
		host:              pick(opts.Host, "host").trimmed(),
		apiKey:            pick(opts.APIKey, "api_key").trimmed(),
		username:          pick(opts.Username, "username"),
		password:          pick(opts.Password, "password"),
		caCert:            pick(opts.CACert, "ca_cert", "ssl_ca_cert"),
		clientCert:        pick(opts.ClientCert, "client_cert", "cert_file"),
		clientKey:         pick(opts.ClientKey, "client_key", "key_file"),
		proxy:             pick(opts.Proxy, "proxy").trimmed(),
		noProxy:           pick(opts.NoProxy, "no_proxy"),
		impersonateUser:   pick(opts.ImpersonateUser, "impersonate_user").trimmed(),
		impersonateGroups: nonBlank(opts.ImpersonateGroups),
	}
	s.validateCerts = s.pickBool(opts.ValidateCerts, "validate_certs", "verify_ssl")
	s.persistConfig = s.pickBool(opts.PersistConfig, "persist_config")
	s.pickBool(opts.KeepConnection, "keep_connection") // for its warning

	if opts.Kubeconfig != nil && opts.Kubeconfig != "" {
		s.kubeconfig, s.kubeconfigFrom = opts.Kubeconfig, "the kubeconfig option"
	} else if v := variable("kubeconfig"); v.isSet() {
		s.kubeconfig, s.kubeconfigFrom = v.value, v.from
	}
	if opts.ImpersonateGroups == nil {
		s.impersonateGroups = nonBlank(strings.Split(variable("impersonate_groups").value, ","))
	}
	if opts.ProxyHeaders != nil {
		s.proxyHeaders = *opts.ProxyHeaders
	} else {
		s.proxyHeaders = ProxyHeaders{
			ProxyBasicAuth: variable("proxy_headers_proxy_basic_auth").value,
			BasicAuth:      variable("proxy_headers_basic_auth").value,
			UserAgent:      variable("proxy_headers_user_agent").value,
		}
	}
	return s
}

// selfContained reports whether a host and whole credentials were given, so that no file is needed.
func (s *settings) selfContained() bool {
	return s.host.isSet() && (s.apiKey.isSet() ||
		s.username.isSet() && s.password.isSet() ||
		s.clientCert.isSet() && s.clientKey.isSet())
}

// origins names the options and variables that gave the host and the credentials.
func (s *settings) origins() string {
	var names []string
	for _, v := range []setting{s.host, s.apiKey, s.username, s.password, s.clientCert, s.clientKey} {
		if v.isSet() {
			names = append(names, v.from)
		}
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

// pick returns the task's value, else the first variable. names are the option's name and its aliases.
func pick(value string, names ...string) setting {
	if value != "" {
		return setting{value, "option " + names[0]}
	}
	return variable(names...)
}

// variable counts an empty variable as unset: CI systems and AWX define those they have no value for.
func variable(names ...string) setting {
	for _, name := range names {
		name = variablePrefix + strings.ToUpper(name)
		if value := os.Getenv(name); value != "" {
			return setting{value, name}
		}
	}
	return setting{}
}

func (s setting) trimmed() setting { return setting{strings.TrimSpace(s.value), s.from} }

// pickBool reads a variable as kubernetes.core does: only 0, false and no are false.
func (s *settings) pickBool(value *bool, names ...string) *bool {
	v := variable(names...).trimmed()
	if value != nil || !v.isSet() {
		return value
	}
	word := strings.ToLower(v.value)
	if slices.Contains([]string{"off", "n", "f"}, word) {
		s.warnings = append(s.warnings,
			fmt.Sprintf("%s=%s counts as true: only 0, false and no turn it off", v.from, v.value))
	}
	return new(!slices.Contains([]string{"0", "false", "no"}, word))
}

func nonBlank(values []string) []string {
	var kept []string
	for _, value := range values {
		if value = strings.TrimSpace(value); value != "" {
			kept = append(kept, value)
		}
	}
	return kept
}
