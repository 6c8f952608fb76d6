package config

import (
	"net/url"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// shortestMasked keeps ordinary words from being masked all over a result for a value that the task never showed:
// an Ansible operator's kubeconfig has the password "unused".
const shortestMasked = 7

// Secrets returns the credentials that are part of an option's value: inside a kubeconfig given as content, in the
// URL of the host or proxy, or a key given in place of its path.
func (o Options) Secrets() []string {
	secrets := embeddedSecrets(o.Kubeconfig)
	secrets = append(secrets, urlSecrets(o.Host)...)
	secrets = append(secrets, urlSecrets(o.Proxy)...)
	if isNotPath(o.ClientKey) {
		secrets = append(secrets, o.ClientKey)
	}
	return secrets
}

func (c *Connection) addSecrets(values ...string) {
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) >= shortestMasked && !slices.Contains(c.Secrets, value) {
			c.Secrets = append(c.Secrets, value)
		}
	}
}

// embeddedSecrets finds the credentials in the value of the kubeconfig option.
func embeddedSecrets(kubeconfig any) []string {
	switch value := kubeconfig.(type) {
	case string:
		if !isContent(value) && !isNotPath(value) {
			return nil
		}
		document, _ := parseDocument([]byte(value))
		return append(secretsUnder("", document), value)
	case []any:
		var secrets []string
		for _, item := range value {
			secrets = append(secrets, embeddedSecrets(item)...)
		}
		return secrets
	}
	return secretsUnder("", kubeconfig)
}

func secretsUnder(key string, value any) []string {
	var secrets []string
	switch value := value.(type) {
	case map[string]any:
		for field, item := range value {
			secrets = append(secrets, secretsUnder(field, item)...)
		}
		name, _ := value["name"].(string)
		if text, _ := value["value"].(string); key == "env" && text != "" && soundsSecret(name) {
			secrets = append(secrets, text)
		}
	case []any:
		var words []string
		for _, item := range value {
			secrets = append(secrets, secretsUnder(key, item)...)
			if word, ok := item.(string); ok && key == "args" {
				words = append(words, word)
			}
		}
		secrets = append(secrets, argumentSecrets(words)...)
	case string:
		switch key {
		case "server", "proxy-url":
			return urlSecrets(value)
		case "token", "password", "secret", "api_key", "access-token", "refresh-token", "id-token", "client-secret",
			"client-key-data", "client-certificate-data", "certificate-authority-data":
			return nonBlank([]string{value})
		}
	}
	return secrets
}

// urlSecrets returns the password in a URL, as written and decoded. It works on URLs that do not parse.
func urlSecrets(address string) []string {
	if _, afterScheme, found := strings.Cut(address, "://"); found {
		address = afterScheme
	}
	end := strings.LastIndex(address, "@")
	if end < 0 {
		return nil
	}
	_, password, _ := strings.Cut(address[:end], ":")
	decoded, _ := url.PathUnescape(password)
	return slices.Compact(nonBlank([]string{password, decoded}))
}

func pluginSecrets(config *clientcmdapi.ExecConfig) []string {
	secrets := argumentSecrets(config.Args)
	for _, v := range config.Env {
		if soundsSecret(v.Name) {
			secrets = append(secrets, v.Value)
		}
	}
	return secrets
}

// argumentSecrets returns the values of flags such as --oidc-client-secret.
func argumentSecrets(args []string) []string {
	var secrets []string
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			value = args[i+1]
		}
		if strings.HasPrefix(flag, "-") && soundsSecret(flag) && value != "" {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// soundsSecret goes by a name's last word, so that AWS_SESSION_TOKEN counts and --token-cache-dir does not.
func soundsSecret(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"secret", "token", "password", "key"}, func(word string) bool {
		return strings.HasSuffix(name, word)
	})
}
