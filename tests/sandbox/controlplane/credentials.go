package controlplane

import (
	"errors"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/pki"
)

// Admin returns the configuration of a client with every right and no rate limit.
func (p *Plane) Admin(user string) (*rest.Config, error) {
	return certificates{p}.AddUser(envtest.User{Name: user, Groups: []string{"system:masters"}}, &rest.Config{QPS: -1})
}

// WriteKubeconfig writes a self-contained kubeconfig for an administrator of that name.
func (p *Plane) WriteKubeconfig(path, user string) error {
	config, err := p.Admin(user)
	if err != nil {
		return err
	}
	const name = "sandbox"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: user}},
		CurrentContext: name,
	}, path)
}

// writeCertificates uses the file names that envtest looks for before it makes its own.
func (p *Plane) writeCertificates() error {
	var err error
	if p.CA, err = pki.NewCA("sandbox"); err != nil {
		return err
	}
	server, serverErr := p.CA.Server("kubernetes.default.svc")
	aggregator, aggregatorErr := p.CA.Client(host.AggregatorUser)
	signer, signerErr := p.CA.Client("service-account-signer")
	if err := errors.Join(serverErr, aggregatorErr, signerErr); err != nil {
		return err
	}
	dir := p.path("pki")
	return errors.Join(p.CA.Write(dir, "ca"), server.Write(dir, "apiserver"), aggregator.Write(dir, "aggregator"), signer.Write(dir, "sa-signer"))
}

// certificates makes envtest trust the sandbox's CA, whose key tests can read, in place of a private one.
type certificates struct{ plane *Plane }

var _ envtest.Authn = certificates{}

func (c certificates) Configure(_ string, args *envtest.Arguments) error {
	args.Set("client-ca-file", c.plane.path("pki", "ca.crt"))
	return nil
}

func (c certificates) AddUser(user envtest.User, base *rest.Config) (*rest.Config, error) {
	pair, err := c.plane.CA.Client(user.Name, user.Groups...)
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(base)
	config.Host = "https://" + c.plane.server.HostPort()
	config.TLSClientConfig = rest.TLSClientConfig{CAData: c.plane.CA.Cert, CertData: pair.Cert, KeyData: pair.Key}
	return config, nil
}

func (certificates) Start() error { return nil }

func (certificates) Stop() error { return nil }
