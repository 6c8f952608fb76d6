package config

// Options are the connection options that every module takes.
type Options struct {
	// The kubeconfig to use: a path, several paths (as a list, or joined by C(:)), or its content as a mapping or as text.
	// Paths are read on the host where the module runs.
	// Falls back to E(K8S_AUTH_KUBECONFIG), then to the pod's service account, E(KUBECONFIG) and C(~/.kube/config).
	Kubeconfig any `option:"kubeconfig"`
	// The kubeconfig context to use in place of the current one. Falls back to E(K8S_AUTH_CONTEXT).
	Context string `option:"context"`
	// URL of the API server. Falls back to E(K8S_AUTH_HOST).
	// Together with a token, a user name and password, or a client certificate and key, no kubeconfig is read.
	// Alone, it receives the kubeconfig's credentials.
	Host string `option:"host"`
	// Bearer token to authenticate with. Falls back to E(K8S_AUTH_API_KEY).
	APIKey string `option:"api_key,no_log"`
	// User name for HTTP basic authentication, which only a proxy in front of the API server accepts.
	// Falls back to E(K8S_AUTH_USERNAME).
	Username string `option:"username"`
	// Password for HTTP basic authentication. Falls back to E(K8S_AUTH_PASSWORD).
	Password string `option:"password,no_log"`
	// Whether to verify the API server's certificate.
	// Falls back to E(K8S_AUTH_VALIDATE_CERTS) and E(K8S_AUTH_VERIFY_SSL), then to the kubeconfig, then to V(true).
	ValidateCerts *bool `option:"validate_certs" aliases:"verify_ssl"`
	// PEM file of the authorities that the API server's certificate is checked against.
	// Falls back to E(K8S_AUTH_CA_CERT) and E(K8S_AUTH_SSL_CA_CERT), then to the kubeconfig, then to the system's authorities.
	CACert string `option:"ca_cert,path" aliases:"ssl_ca_cert"`
	// PEM file of the client certificate to authenticate with.
	// Falls back to E(K8S_AUTH_CLIENT_CERT) and E(K8S_AUTH_CERT_FILE).
	ClientCert string `option:"client_cert,path" aliases:"cert_file"`
	// PEM file of the client certificate's private key. Falls back to E(K8S_AUTH_CLIENT_KEY) and E(K8S_AUTH_KEY_FILE).
	ClientKey string `option:"client_key,path" aliases:"key_file"`
	// URL of an HTTP, HTTPS or SOCKS5 proxy.
	// Falls back to E(K8S_AUTH_PROXY), then to the kubeconfig's C(proxy-url), then to E(HTTPS_PROXY) and E(HTTP_PROXY).
	Proxy string `option:"proxy"`
	// Comma-separated hosts, domains, addresses and CIDR ranges to reach without a proxy.
	// Falls back to E(K8S_AUTH_NO_PROXY).
	NoProxy string `option:"no_proxy"`
	// Headers to send to the proxy. The variables of its suboptions count only when this whole option is unset.
	ProxyHeaders *ProxyHeaders `option:"proxy_headers"`
	// Whether to write refreshed OpenID Connect tokens back to the kubeconfig file.
	// Falls back to E(K8S_AUTH_PERSIST_CONFIG), then to V(false).
	PersistConfig *bool `option:"persist_config"`
	// User to act as. Falls back to E(K8S_AUTH_IMPERSONATE_USER).
	ImpersonateUser string `option:"impersonate_user"`
	// Groups of the user to act as. Falls back to E(K8S_AUTH_IMPERSONATE_GROUPS), a comma-separated list.
	ImpersonateGroups []string `option:"impersonate_groups"`
	// Whether the tasks of a playbook share one connection, and one run of a credential plugin, for each identity.
	// Only tasks that run on the controller, without C(become) or C(async), can.
	// Falls back to E(K8S_AUTH_KEEP_CONNECTION), then to V(true).
	KeepConnection *bool `option:"keep_connection"`
	// Seconds to allow for one request to the API server, or one run of a credential plugin. It does not limit a wait.
	RequestTimeout float64 `option:"request_timeout" default:"30"`
}

// ProxyHeaders are sent to the proxy when a tunnel is opened.
type ProxyHeaders struct {
	// C(user:password) for the C(Proxy-Authorization) header. Falls back to E(K8S_AUTH_PROXY_HEADERS_PROXY_BASIC_AUTH).
	ProxyBasicAuth string `option:"proxy_basic_auth,no_log"`
	// C(user:password) for the C(Authorization) header. Falls back to E(K8S_AUTH_PROXY_HEADERS_BASIC_AUTH).
	BasicAuth string `option:"basic_auth,no_log"`
	// The C(User-Agent) header. Falls back to E(K8S_AUTH_PROXY_HEADERS_USER_AGENT).
	UserAgent string `option:"user_agent"`
}
