package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

// credentialsRig is a namespace with one instance, which reader may see and stranger may not.
type credentialsRig struct {
	*harness.Harness
	reader, stranger *harness.Account
}

func credentialsReadRule() harness.Rule {
	return harness.Allow("kubevirt.io", "virtualmachineinstances", "get list watch")
}

func newCredentialsRig(t *testing.T) *credentialsRig {
	h := harness.NewInert(t)
	h.Create(`
		apiVersion: kubevirt.io/v1
		kind: VirtualMachineInstance
		metadata: {name: guarded}
		spec:
		  domain: {devices: {}, memory: {guest: 64Mi}}`)
	return &credentialsRig{Harness: h, reader: h.ServiceAccount(credentialsReadRule()), stranger: h.ServiceAccount()}
}

// credentialsCase is a task's arguments and its whole environment.
type credentialsCase struct {
	args harness.Args
	env  credentialsEnv
}

type credentialsEnv = map[string]string

// list lists the instances, at the verbosity that repeats the arguments.
func (r *credentialsRig) list(t *testing.T, c credentialsCase, more ...harness.Option) *harness.Result {
	t.Helper()
	options := []harness.Option{harness.NoCredentials}
	for name, value := range c.env {
		options = append(options, harness.Env(name, value))
	}
	args := harness.Args{"_ansible_verbosity": 4}
	maps.Copy(args, c.args)
	return r.For(t).Run("vmi_info", args, append(options, more...)...).Hides(r.reader.Token, r.stranger.Token)
}

func (r *credentialsRig) admits(t *testing.T, c credentialsCase, more ...harness.Option) *harness.Result {
	t.Helper()
	return r.list(t, c, more...).Unchanged().Equal("resources[*].metadata.name", []string{"guarded"})
}

// refuses asserts that the server itself took the caller for that user.
func (r *credentialsRig) refuses(t *testing.T, user string, c credentialsCase, more ...harness.Option) *harness.Result {
	t.Helper()
	return r.list(t, c, more...).Failed(
		fmt.Sprintf("User %q cannot list", user), `"virtualmachineinstances"`, fmt.Sprintf("namespace %q", r.Namespace))
}

// twoContexts has the contexts "test", which is current, and "other".
func (r *credentialsRig) twoContexts(current, other *harness.Account) *clientcmdapi.Config {
	config := r.KubeconfigFor(&clientcmdapi.AuthInfo{Token: current.Token})
	config.AuthInfos["other"] = &clientcmdapi.AuthInfo{Token: other.Token}
	config.Contexts["other"] = &clientcmdapi.Context{Cluster: "test", AuthInfo: "other"}
	return config
}

// Each way is tried with the account that it should pick and the other in every place that it should outrank,
// then with the two swapped.
func TestCredentialsFromTokensAndKubeconfigs(t *testing.T) {
	t.Parallel()
	r := newCredentialsRig(t)
	host, ca := r.Config.Host, r.CAFile()
	type account = *harness.Account
	type args = harness.Args
	type env = credentialsEnv
	home := func(a account) string {
		return filepath.Dir(filepath.Dir(r.WriteFile(filepath.Base(a.Kubeconfig)+"-home/.kube/config", harness.ReadFile(t, a.Kubeconfig))))
	}
	split := func(a account) (cluster, user string) {
		config := r.KubeconfigFor(&clientcmdapi.AuthInfo{Token: a.Token})
		user = r.WriteKubeconfig(&clientcmdapi.Config{AuthInfos: config.AuthInfos})
		config.AuthInfos = nil
		return r.WriteKubeconfig(config), user
	}

	for name, way := range map[string]func(picked, other account) (args, env, string){
		"host and api_key": func(picked, other account) (args, env, string) {
			return args{"host": host + "/", "api_key": picked.Token, "ca_cert": ca, "kubeconfig": r.Kubeconfig},
				env{"K8S_AUTH_API_KEY": other.Token}, "option host and option api_key"
		},
		"an AWX credential with a CA": func(picked, other account) (args, env, string) {
			return nil, env{
				"K8S_AUTH_HOST": host, "K8S_AUTH_API_KEY": picked.Token, "K8S_AUTH_VERIFY_SSL": "True", "K8S_AUTH_SSL_CA_CERT": ca,
				"KUBECONFIG": other.Kubeconfig,
			}, "K8S_AUTH_HOST and K8S_AUTH_API_KEY"
		},
		"an AWX credential without": func(picked, _ account) (args, env, string) {
			return nil, env{"K8S_AUTH_HOST": host, "K8S_AUTH_API_KEY": picked.Token, "K8S_AUTH_VERIFY_SSL": "False"}, "K8S_AUTH_HOST"
		},
		"api_key over a kubeconfig": func(picked, other account) (args, env, string) {
			return args{"api_key": picked.Token + "\n"}, env{"KUBECONFIG": other.Kubeconfig}, "context test, with option api_key"
		},
		"host over a kubeconfig": func(picked, _ account) (args, env, string) {
			config := r.KubeconfigFor(&clientcmdapi.AuthInfo{Token: picked.Token})
			config.Clusters["test"].Server = "not a URL"
			return args{"host": host, "kubeconfig": r.WriteKubeconfig(config)}, nil, "with option host"
		},
		"a path": func(picked, other account) (args, env, string) {
			return args{"kubeconfig": "~/" + filepath.Base(picked.Kubeconfig)}, env{"K8S_AUTH_KUBECONFIG": other.Kubeconfig},
				"kubeconfig " + picked.Kubeconfig + ", context test"
		},
		"joined paths": func(picked, other account) (args, env, string) {
			cluster, user := split(picked)
			return args{"kubeconfig": strings.Join([]string{cluster, "missing", user, other.Kubeconfig}, ":")}, nil, user
		},
		"a list of paths": func(picked, other account) (args, env, string) {
			cluster, user := split(picked)
			return args{"kubeconfig": []string{cluster, user, other.Kubeconfig}}, nil, user
		},
		"a mapping": func(picked, other account) (args, env, string) {
			return args{"kubeconfig": r.Parse(harness.ReadFile(t, picked.Kubeconfig))}, env{"KUBECONFIG": other.Kubeconfig}, "the kubeconfig option"
		},
		"text": func(picked, _ account) (args, env, string) {
			return args{"kubeconfig": harness.ReadFile(t, picked.Kubeconfig)}, nil, "the kubeconfig option"
		},
		"a token file": func(picked, _ account) (args, env, string) {
			file := r.WriteFile(filepath.Base(picked.Kubeconfig)+".token", picked.Token+"\n")
			return args{"kubeconfig": r.WriteKubeconfig(r.KubeconfigFor(&clientcmdapi.AuthInfo{TokenFile: file}))}, nil, "context test"
		},
		"context": func(picked, other account) (args, env, string) {
			return args{"context": "other"},
				env{"KUBECONFIG": r.WriteKubeconfig(r.twoContexts(other, picked)), "K8S_AUTH_CONTEXT": "test"}, "context other"
		},
		"K8S_AUTH_CONTEXT": func(picked, other account) (args, env, string) {
			return args{"kubeconfig": r.WriteKubeconfig(r.twoContexts(other, picked))}, env{"K8S_AUTH_CONTEXT": "other"}, "context other"
		},
		"K8S_AUTH_KUBECONFIG": func(picked, other account) (args, env, string) {
			return nil, env{"K8S_AUTH_KUBECONFIG": picked.Kubeconfig, "KUBECONFIG": other.Kubeconfig}, picked.Kubeconfig
		},
		"KUBECONFIG": func(picked, other account) (args, env, string) {
			return nil, env{"KUBECONFIG": picked.Kubeconfig, "HOME": home(other)}, picked.Kubeconfig
		},
		"the default file": func(picked, _ account) (args, env, string) {
			return nil, env{"HOME": home(picked)}, ".kube/config"
		},
	} {
		t.Run(name, func(t *testing.T) {
			given, variables, _ := way(r.reader, r.stranger)
			r.admits(t, credentialsCase{given, variables}).NoWarnings()
			given, variables, source := way(r.stranger, r.reader)
			r.refuses(t, r.stranger.Name, credentialsCase{given, variables}).Failed(source)
		})
	}
}

func TestCredentialsFromClientCertificates(t *testing.T) {
	t.Parallel()
	r := newCredentialsRig(t)
	reader, stranger, ca := r.User(credentialsReadRule()), r.User(), r.CAFile()
	key := strings.Split(harness.ReadFile(t, reader.KeyFile), "\n")[2]

	for _, names := range [][3]string{{"client_cert", "client_key", "ca_cert"}, {"cert_file", "key_file", "ssl_ca_cert"}} {
		options := func(user *harness.Account) harness.Args {
			return harness.Args{"host": r.Config.Host, names[0]: user.CertFile, names[1]: user.KeyFile, names[2]: ca}
		}
		variables := func(user *harness.Account) credentialsEnv {
			env := credentialsEnv{}
			for name, value := range options(user) {
				env["K8S_AUTH_"+strings.ToUpper(name)] = value.(string)
			}
			return env
		}
		r.admits(t, credentialsCase{options(reader), variables(stranger)}).Hides(key)
		r.admits(t, credentialsCase{env: variables(reader)})
		r.refuses(t, stranger.Name, credentialsCase{env: variables(stranger)}).Failed("K8S_AUTH_" + strings.ToUpper(names[0]))
	}
	r.admits(t, credentialsCase{}, harness.As(reader))
	r.list(t, credentialsCase{args: harness.Args{"client_key": stranger.KeyFile}}, harness.As(reader)).
		Failed(stranger.KeyFile, "does not match")

	// The server prefers the certificate, so the token has no effect.
	r.admits(t, credentialsCase{args: harness.Args{"api_key": r.stranger.Token}}, harness.As(reader)).
		Warned("option api_key", reader.Name, "ignores the token")
}

func TestCredentialsServerVerification(t *testing.T) {
	t.Parallel()
	r := newCredentialsRig(t)
	with := func(args harness.Args, env credentialsEnv) credentialsCase {
		args["host"], args["api_key"] = r.Config.Host, r.reader.Token
		return credentialsCase{args, env}
	}
	const untrusted = "is not trusted"
	r.list(t, with(harness.Args{}, nil)).Failed(untrusted, "ca_cert", "option host and option api_key")
	r.admits(t, with(harness.Args{"validate_certs": "no"}, nil))
	r.admits(t, with(harness.Args{"verify_ssl": false}, nil))
	r.admits(t, with(harness.Args{}, credentialsEnv{"K8S_AUTH_VALIDATE_CERTS": "no", "K8S_AUTH_VERIFY_SSL": "True"}))
	r.list(t, with(harness.Args{"validate_certs": true}, credentialsEnv{"K8S_AUTH_VALIDATE_CERTS": "no"})).Failed(untrusted)
	r.list(t, with(harness.Args{}, credentialsEnv{"K8S_AUTH_VERIFY_SSL": "off"})).Failed(untrusted).Warned("counts as true")

	config := r.KubeconfigFor(&clientcmdapi.AuthInfo{Token: r.reader.Token})
	config.Clusters["test"].TLSServerName = "wrong.invalid"
	r.list(t, credentialsCase{}, harness.Kubeconfig(r.WriteKubeconfig(config))).Failed(untrusted, "wrong.invalid")
}

func TestCredentialsWrongOrMissing(t *testing.T) {
	t.Parallel()
	r := newCredentialsRig(t)
	const token = "not-a-valid-token"
	r.list(t, credentialsCase{env: credentialsEnv{"K8S_AUTH_HOST": r.Config.Host, "K8S_AUTH_API_KEY": token, "K8S_AUTH_CA_CERT": r.CAFile()}}).
		Failed("401", "K8S_AUTH_HOST and K8S_AUTH_API_KEY").Hides(token)
	r.list(t, credentialsCase{}).Failed("no cluster is configured", filepath.Join(r.Dir, ".kube/config"))
	r.list(t, credentialsCase{args: harness.Args{"host": r.Config.Host, "ca_cert": r.CAFile()}}).Failed("no credentials or kubeconfig found")

	broken := r.WriteFile("broken", harness.ReadFile(t, r.reader.Kubeconfig)+"\tstray")
	r.list(t, credentialsCase{args: harness.Args{"kubeconfig": broken}}).Failed(broken, "not valid YAML", "line")
}

func TestCredentialsInAPod(t *testing.T) {
	t.Parallel()
	r := newCredentialsRig(t)
	r.admits(t, credentialsCase{env: credentialsEnv{"KUBECONFIG": r.stranger.Kubeconfig}}, harness.InPod(r.reader))
	r.refuses(t, r.stranger.Name, credentialsCase{}, harness.InPod(r.stranger)).Failed("the pod's service account")
	r.admits(t, credentialsCase{args: harness.Args{"kubeconfig": r.reader.Kubeconfig}}, harness.InPod(r.stranger))
	r.admits(t, credentialsCase{args: harness.Args{"api_key": r.reader.Token}}, harness.InPod(r.stranger))
}

func TestCredentialsImpersonation(t *testing.T) {
	t.Parallel()
	r := newCredentialsRig(t)
	r.Create(`
		apiVersion: rbac.authorization.k8s.io/v1
		kind: Role
		metadata: {name: readers}
		rules: [{apiGroups: [kubevirt.io], resources: [virtualmachineinstances], verbs: [list]}]
		---
		apiVersion: rbac.authorization.k8s.io/v1
		kind: RoleBinding
		metadata: {name: readers}
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: readers}
		subjects: [{kind: Group, name: readers}]`)
	admin := harness.Kubeconfig(r.Kubeconfig)
	inGroup := credentialsCase{args: harness.Args{"impersonate_user": "nobody", "impersonate_groups": []string{"others", "readers"}}}
	r.Eventually("the group's rights", func() bool { return !r.list(t, inGroup, admin).Bool("failed") })

	r.admits(t, inGroup, admin)
	r.admits(t, credentialsCase{env: credentialsEnv{"K8S_AUTH_IMPERSONATE_USER": "nobody", "K8S_AUTH_IMPERSONATE_GROUPS": "others,readers"}}, admin)
	r.refuses(t, "nobody", credentialsCase{args: harness.Args{"impersonate_user": "nobody"}}, admin)
	r.refuses(t, "nobody", credentialsCase{env: credentialsEnv{"K8S_AUTH_IMPERSONATE_USER": "nobody"}}, admin)
	r.list(t, inGroup, harness.As(r.reader)).Failed(r.reader.Name, "cannot impersonate")
}

// The API server has no basic authentication, so a proxy in front of it asks for that, as an Ansible operator's does.
func TestCredentialsBasicAuthentication(t *testing.T) {
	t.Parallel()
	r := newCredentialsRig(t)
	const user, password = "eyJraW5kIjoiT3duZXIifQ==", "operator-password"
	proxy := faultproxy.Start(t, r.reader.Kubeconfig, faultproxy.PlainHTTP)
	proxy.Inject(faultproxy.Rule{Times: faultproxy.Always}, func(w http.ResponseWriter, request *http.Request, server http.Handler) {
		if name, word, _ := request.BasicAuth(); name != user || word != password {
			faultproxy.Status(http.StatusUnauthorized)(w, request, server)
			return
		}
		server.ServeHTTP(w, request)
	})
	operator := func(userinfo string, entry clientcmdapi.AuthInfo) credentialsCase {
		config := r.KubeconfigFor(&entry)
		config.Clusters["test"] = &clientcmdapi.Cluster{Server: strings.Replace(proxy.URL, "//", "//"+userinfo+"@", 1), InsecureSkipTLSVerify: true}
		return credentialsCase{env: credentialsEnv{"K8S_AUTH_KUBECONFIG": r.WriteKubeconfig(config)}}
	}

	for _, way := range []credentialsCase{
		operator(user+":"+password, clientcmdapi.AuthInfo{}),
		operator(user, clientcmdapi.AuthInfo{Username: user, Password: password}),
		{args: harness.Args{"host": proxy.URL, "username": user, "password": password}},
		{args: harness.Args{"host": strings.Replace(proxy.URL, "//", "//"+user+":"+password+"@", 1)}},
		{env: credentialsEnv{"K8S_AUTH_HOST": proxy.URL, "K8S_AUTH_USERNAME": user, "K8S_AUTH_PASSWORD": password}},
	} {
		r.admits(t, way).NoWarnings().Hides(password)
	}
	r.list(t, operator(user+":wrong-password", clientcmdapi.AuthInfo{})).Failed("401", proxy.URL).Hides(user, "wrong-password")
}

// The identity provider hands out a service account's token, which the sandbox accepts.
func TestCredentialsRefreshedByOpenIDConnect(t *testing.T) {
	t.Parallel()
	r := newCredentialsRig(t)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case request.URL.Path != "/token":
			_, _ = fmt.Fprintf(w, `{"token_endpoint": "http://%s/token"}`, request.Host)
		case request.FormValue("refresh_token") == "first-refresh-token":
			_, _ = fmt.Fprintf(w, `{"access_token": "a", "id_token": %q, "refresh_token": "second-refresh-token"}`, r.reader.Token)
		default:
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
		}
	}))
	t.Cleanup(provider.Close)
	kubeconfig := func(refreshToken string) string {
		return r.WriteKubeconfig(r.KubeconfigFor(&clientcmdapi.AuthInfo{AuthProvider: &clientcmdapi.AuthProviderConfig{
			Name: "oidc", Config: map[string]string{"idp-issuer-url": provider.URL, "client-id": "test", "refresh-token": refreshToken},
		}}))
	}

	path := kubeconfig("first-refresh-token")
	before := harness.ReadFile(t, path)
	r.admits(t, credentialsCase{}, harness.Kubeconfig(path))
	assert.Equal(t, before, harness.ReadFile(t, path))

	for _, way := range []credentialsCase{{args: harness.Args{"persist_config": true}}, {env: credentialsEnv{"K8S_AUTH_PERSIST_CONFIG": "yes"}}} {
		path := kubeconfig("first-refresh-token")
		r.admits(t, way, harness.Kubeconfig(path)).Hides("refresh-token")
		assert.Contains(t, harness.ReadFile(t, path), "second-refresh-token")
		// The provider refuses the second refresh token, so this run lives on the stored ID token.
		r.admits(t, credentialsCase{}, harness.Kubeconfig(path))
	}
	r.list(t, credentialsCase{}, harness.Kubeconfig(kubeconfig("stale-refresh-token"))).
		Failed("OpenID Connect", "invalid_grant", "context test").Hides("stale-refresh-token")
}

func TestCredentialsInAPlaybook(t *testing.T) {
	t.Parallel()
	r := newCredentialsRig(t)
	r.Playbook(`
		- hosts: localhost
		  gather_facts: false
		  module_defaults:
		    group/virtgo.kubevirt.kubevirt:
		      kubeconfig: "{{ lookup('file', path) | from_yaml }}"
		  tasks:
		    - virtgo.kubevirt.vmi_info:
		        namespace: $NS
		      register: found
		      failed_when: found.resources | length != 1
		    - virtgo.kubevirt.vmi_info:
		        namespace: $NS
		      environment:
		        K8S_AUTH_CONTEXT: other`,
		harness.NoCredentials, harness.Flags("-vvvv"),
		harness.Vars(harness.Args{"path": r.WriteKubeconfig(r.twoContexts(r.reader, r.stranger))}),
	).Failed("ok=1", r.stranger.Name, "context other").Hides(r.reader.Token, r.stranger.Token)
}
