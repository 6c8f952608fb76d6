package harness

import (
	"net/http"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"virtgo.kubevirt/tests/sandbox/pki"
)

const rbacGroup = "rbac.authorization.k8s.io"

// Rule is a rule of a Role.
type Rule struct {
	APIGroups     []string `json:"apiGroups"`
	Resources     []string `json:"resources"`
	Verbs         []string `json:"verbs"`
	ResourceNames []string `json:"resourceNames,omitempty"`
}

// Allow makes a rule from space-separated words: Allow("kubevirt.io", "virtualmachines", "get list").
// The core group is "".
func Allow(group, resources, verbs string) Rule {
	return Rule{APIGroups: []string{group}, Resources: strings.Fields(resources), Verbs: strings.Fields(verbs)}
}

// Account is an identity that has no rights but those it was granted.
type Account struct {
	// Name is the name that the API server knows it by.
	Name string
	// Token is set for a service account.
	Token string
	// CertFile and KeyFile are set for a user.
	CertFile, KeyFile string
	// Kubeconfig is the path of a kubeconfig with its credentials.
	Kubeconfig string

	h       *Harness
	subject Args
}

// ServiceAccount creates a service account with exactly these rules in the test's namespace.
func (h *Harness) ServiceAccount(rules ...Rule) *Account {
	h.t.Helper()
	name := uniqueName("account")
	h.Create(Args{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": Args{"name": name}})
	code, reply := h.Request(http.MethodPost, "/api/v1/namespaces/$NS/serviceaccounts/"+name+"/token", Args{})
	require.Equal(h.t, http.StatusCreated, code, reply.YAML())

	account := &Account{
		Name:    "system:serviceaccount:" + h.Namespace + ":" + name,
		Token:   reply.Text("status.token"),
		h:       h,
		subject: Args{"kind": "ServiceAccount", "name": name, "namespace": h.Namespace},
	}
	account.Kubeconfig = h.WriteKubeconfig(h.KubeconfigFor(&clientcmdapi.AuthInfo{Token: account.Token}))
	return account.Grant(h.Namespace, rules...)
}

// User issues a client certificate for a new user with exactly these rules in the test's namespace.
func (h *Harness) User(rules ...Rule) *Account {
	h.t.Helper()
	name := uniqueName("user")
	ca, err := pki.Load(filepath.Join(filepath.Dir(h.Kubeconfig), "pki"))
	require.NoError(h.t, err)
	pair, err := ca.Client(name)
	require.NoError(h.t, err)

	account := &Account{
		Name:     name,
		CertFile: h.WriteFile(name+".crt", string(pair.Cert)),
		KeyFile:  h.WriteFile(name+".key", string(pair.Key)),
		h:        h,
		subject:  Args{"kind": "User", "name": name},
	}
	account.Kubeconfig = h.WriteKubeconfig(h.KubeconfigFor(&clientcmdapi.AuthInfo{ClientCertificateData: pair.Cert, ClientKeyData: pair.Key}))
	return account.Grant(h.Namespace, rules...)
}

// Grant adds rules in a namespace, or in the whole cluster if that is "", and returns once they are in force.
func (a *Account) Grant(namespace string, rules ...Rule) *Account {
	h := a.h
	h.t.Helper()
	if len(rules) == 0 {
		return a
	}
	role, name := "Role", uniqueName(h.Namespace)
	if namespace == "" {
		role = "ClusterRole"
	}
	const apiVersion = rbacGroup + "/v1"
	metadata := Args{"name": name, "namespace": namespace}
	h.Create(Args{"apiVersion": apiVersion, "kind": role, "metadata": metadata, "rules": rules})
	h.Create(Args{
		"apiVersion": apiVersion, "kind": role + "Binding", "metadata": metadata,
		"roleRef": Args{"apiGroup": rbacGroup, "kind": role, "name": name}, "subjects": []Args{a.subject},
	})
	if namespace != h.Namespace {
		h.In(namespace).deleteAtEnd(Kind(apiVersion+"/"+role), name)
		h.In(namespace).deleteAtEnd(Kind(apiVersion+"/"+role+"Binding"), name)
	}
	for _, rule := range rules {
		h.Eventually("the rights of "+a.Name, func() bool { return a.may(namespace, rule) })
	}
	return a
}

// may asks the authorizer, whose cache lags behind a new binding.
func (a *Account) may(namespace string, rule Rule) bool {
	resource, subresource, _ := strings.Cut(rule.Resources[0], "/")
	attributes := Args{
		"namespace": namespace, "group": rule.APIGroups[0], "resource": resource, "subresource": subresource, "verb": rule.Verbs[0],
	}
	if len(rule.ResourceNames) > 0 {
		attributes["name"] = rule.ResourceNames[0]
	}
	_, review := a.h.Request(http.MethodPost, "/apis/authorization.k8s.io/v1/subjectaccessreviews",
		Args{"spec": Args{"user": a.Name, "resourceAttributes": attributes}})
	return review.Bool("status.allowed")
}

// KubeconfigFor returns a kubeconfig for the sandbox and that user. Its cluster, user and context are named "test".
func (h *Harness) KubeconfigFor(user *clientcmdapi.AuthInfo) *clientcmdapi.Config {
	const name = "test"
	return &clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: h.Config.Host, CertificateAuthorityData: h.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
}

// WriteKubeconfig writes a kubeconfig to a new file under [Harness.Dir], and returns its path.
func (h *Harness) WriteKubeconfig(config *clientcmdapi.Config) string {
	h.t.Helper()
	content, err := clientcmd.Write(*config)
	require.NoError(h.t, err)
	return h.WriteFile(uniqueName("kubeconfig"), string(content))
}

// CAFile writes the certificate of the sandbox's authority to a new file, and returns its path.
func (h *Harness) CAFile() string {
	h.t.Helper()
	return h.WriteFile(uniqueName("authority")+".crt", string(h.Config.CAData))
}
