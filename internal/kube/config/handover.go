package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"virtgo.kubevirt/internal/textfile"
)

// Handover is what another process needs to connect as this one does. It holds no secret.
type Handover struct {
	// Options are those that may be shown. Their Kubeconfig is nil or a string of paths.
	Options Options
	// Needs are the variables in which the other process must find the secrets.
	Needs []string
	// Unmet are those of Needs that do not hold the secret in this process's environment.
	Unmet []string
}

// HandOverOptions hands over the options alone. The other process looks at its own
// environment for the rest, as it must when it runs later, in another container.
func HandOverOptions(opts Options) Handover {
	return handOver(opts, false)
}

// HandOverAll hands over the options that the connection was resolved from, and also what the variables
// and the default kubeconfig gave, for a process on this machine that has another environment.
func (c *Connection) HandOverAll(opts Options) Handover {
	opts.Context = cmp.Or(c.context, opts.Context)
	return handOver(opts, true)
}

func handOver(opts Options, all bool) Handover {
	s := readSettings(opts)
	var h Handover
	handed := func(v setting) bool { return v.isSet() && (all || !strings.HasPrefix(v.from, variablePrefix)) }
	plain := func(v setting) string {
		if !handed(v) {
			return ""
		}
		return v.value
	}
	unlessSecret := func(v setting, name string, secret bool) string {
		if secret && handed(v) {
			h.need(name, v.value)
			return ""
		}
		return plain(v)
	}
	file := func(v setting, name string) string { return absolute(unlessSecret(v, name, isNotPath(v.value))) }
	address := func(v setting, name string) string { return unlessSecret(v, name, strings.ContainsAny(v.value, "@?")) }

	h.Options = Options{
		Context: plain(s.context), Host: address(s.host, "host"), Username: plain(s.username),
		CACert: file(s.caCert, "ca_cert"), ClientCert: file(s.clientCert, "client_cert"), ClientKey: file(s.clientKey, "client_key"),
		Proxy: address(s.proxy, "proxy"), NoProxy: plain(s.noProxy),
		ImpersonateUser: plain(s.impersonateUser), ImpersonateGroups: nonBlank(opts.ImpersonateGroups),
		ValidateCerts: opts.ValidateCerts, PersistConfig: opts.PersistConfig,
	}
	if all {
		h.Options.ImpersonateGroups, h.Options.ValidateCerts, h.Options.PersistConfig = s.impersonateGroups, s.validateCerts, s.persistConfig
	}
	// A host that arrives without its secret would be sent the default kubeconfig's credentials.
	if s.apiKey.isSet() && (handed(s.apiKey) || handed(s.host)) {
		h.need("api_key", s.apiKey.value)
	}
	if s.password.isSet() && (handed(s.password) || handed(s.host)) {
		h.need("password", s.password.value)
	}
	if pair := s.proxyHeaders.ProxyBasicAuth; pair != "" && (all || opts.ProxyHeaders != nil) {
		h.need("proxy_headers_proxy_basic_auth", pair)
	}
	if !s.selfContained() && (all || s.kubeconfig != nil && !strings.HasPrefix(s.kubeconfigFrom, variablePrefix)) {
		h.addKubeconfig(s, all)
	}
	return h
}

func (h *Handover) need(option, secret string) {
	name := variablePrefix + strings.ToUpper(option)
	h.Needs = append(h.Needs, name)
	if value := strings.TrimSpace(os.Getenv(name)); value == "" || secret != "" && value != strings.TrimSpace(secret) {
		h.Unmet = append(h.Unmet, name)
	}
}

// addKubeconfig also fixes the context, so that `kubectl config use-context` cannot redirect a playbook that is running.
func (h *Handover) addKubeconfig(s *settings, thisMachine bool) {
	if s.kubeconfig == nil && !s.context.isSet() && podProfile(serviceAccountDir) != nil {
		return
	}
	paths := kubeconfigPaths(s.kubeconfig)
	if paths == nil {
		h.need("kubeconfig", "")
		return
	}
	if s.context.isSet() {
		h.Options.Context = s.context.value
	} else if config, _, err := loadKubeconfig(s); err == nil {
		h.Options.Context = config.CurrentContext
	} else if s.kubeconfig == nil {
		return
	}
	for i, path := range paths {
		if thisMachine {
			path = textfile.ExpandHome(path)
		}
		paths[i] = absolute(path)
	}
	h.Options.Kubeconfig = strings.Join(paths, string(filepath.ListSeparator))
}

// kubeconfigPaths returns nil for a kubeconfig that was given as content.
func kubeconfigPaths(kubeconfig any) (paths []string) {
	switch value := kubeconfig.(type) {
	case nil:
		return nonBlank(filepath.SplitList(cmp.Or(strings.TrimSpace(os.Getenv("KUBECONFIG")), "~/.kube/config")))
	case string:
		if !isContent(value) && !isNotPath(value) {
			return nonBlank(filepath.SplitList(value))
		}
	case []any:
		for _, item := range value {
			if path, ok := item.(string); ok {
				paths = append(paths, kubeconfigPaths(path)...)
			}
		}
	}
	return paths
}

// absolute leaves a leading ~ to the process that opens the file.
func absolute(path string) string {
	if path = strings.TrimSpace(path); path == "" || strings.HasPrefix(path, "~/") {
		return path
	}
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}
