package controlplane

import (
	"errors"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/pki"
)

// Admin returns the configuration of a client with every right and no rate limit.
func (p *Plane) Admin(user string) (*rest.Config, error) {
	pair, err := p.CA.Client(user, "system:masters")
	if err != nil {
		return nil, err
	}
	return &rest.Config{
		Host: "https://127.0.0.1:" + p.port, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: p.CA.Cert, CertData: pair.Cert, KeyData: pair.Key},
	}, nil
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
