// Package controlplane runs a real etcd, kube-apiserver and kube-controller-manager on loopback.
package controlplane

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/pki"
	"virtgo.kubevirt/tests/sandbox/process"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"

	startTimeout = 3 * time.Minute
)

// Plane is a running control plane whose files are all in one folder.
type Plane struct {
	CA *pki.CA

	dir    string
	server *envtest.APIServer
}

// CheckPrograms says which of the servers are not on the PATH.
func CheckPrograms() error {
	var missing []string
	for _, name := range []string{etcd, apiServer, controllerManager} {
		if _, err := exec.LookPath(name); err != nil {
			missing = append(missing, name)
		}
	}
	if missing != nil {
		return fmt.Errorf("not on the PATH: %s (conda-forge has them in etcd and kubernetes-server)", strings.Join(missing, ", "))
	}
	return nil
}

// Start runs etcd and the API server. Whether or not it succeeds, Destroy cleans up.
func Start(dir string) (*Plane, error) {
	p := &Plane{dir: dir}
	for _, folder := range []string{"pki", "run", "etcd-data"} {
		if err := os.MkdirAll(p.path(folder), 0o700); err != nil {
			return nil, err
		}
	}
	if err := p.writeCertificates(); err != nil {
		return nil, err
	}
	etcdURL, err := p.startEtcd()
	if err != nil {
		return nil, fmt.Errorf("starting etcd: %w", err)
	}
	if err := p.startAPIServer(etcdURL); err != nil {
		return nil, fmt.Errorf("starting the API server: %w", err)
	}
	return p, nil
}

// Destroy ends the servers that were started from dir and removes their data. Logs stay.
func Destroy(dir string) error {
	p := &Plane{dir: dir}
	return errors.Join(
		p.process(controllerManager).Kill(),
		p.process(apiServer).Kill(),
		p.process(etcd).Kill(),
		os.RemoveAll(p.path("etcd-data")),
	)
}

// RestartAPIServer kills the API server and starts it again on the same port.
func (p *Plane) RestartAPIServer() error {
	if err := p.process(apiServer).Kill(); err != nil {
		return err
	}
	return p.server.Start()
}

func (p *Plane) startEtcd() (*url.URL, error) {
	program, log, err := p.launcher(etcd)
	if err != nil {
		return nil, err
	}
	store := &envtest.Etcd{Path: program, DataDir: p.path("etcd-data"), Out: log, Err: log, StartTimeout: startTimeout}
	store.Configure().
		Set("log-level", "error").
		Set("quota-backend-bytes", "8589934592").
		// A lone member waits out an election timeout before it leads.
		Set("heartbeat-interval", "50").
		Set("election-timeout", "250")
	if err := store.Start(); err != nil {
		return nil, err
	}
	return store.URL, nil
}

func (p *Plane) startAPIServer(etcdURL *url.URL) error {
	program, log, err := p.launcher(apiServer)
	if err != nil {
		return err
	}
	p.server = &envtest.APIServer{Path: program, CertDir: p.path("pki"), EtcdURL: etcdURL, Out: log, Err: log, StartTimeout: startTimeout}
	p.server.Authn = certificates{p}
	p.server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.96.0.0/16").
		Set("profiling", "false").
		// No node controller would lift the taint, and pods need not wait for a default service account.
		Set("disable-admission-plugins", "ServiceAccount,TaintNodesByCondition").
		Set("proxy-client-cert-file", p.path("pki", "aggregator.crt")).
		Set("proxy-client-key-file", p.path("pki", "aggregator.key")).
		Set("requestheader-client-ca-file", p.path("pki", "ca.crt")).
		Set("requestheader-allowed-names", host.AggregatorUser).
		Set("requestheader-username-headers", "X-Remote-User").
		Set("requestheader-group-headers", "X-Remote-Group").
		Set("requestheader-extra-headers-prefix", "X-Remote-Extra-")
	return p.server.Start()
}

// launcher writes a script that records its pid and becomes the named server,
// because envtest does not tell the pids of what it starts. It also opens the server's log.
func (p *Plane) launcher(name string) (string, *os.File, error) {
	script := p.path("run", name)
	// The higher GOGC trades memory for CPU, which tests are short of.
	text := fmt.Sprintf("#!/bin/sh\necho $$ >\"$0.pid\"\nGOGC=200 exec %s \"$@\"\n", name)
	if err := os.WriteFile(script, []byte(text), 0o700); err != nil {
		return "", nil, err
	}
	log, err := os.Create(p.path("logs", name+".log"))
	return script, log, err
}

func (p *Plane) process(name string) process.Process {
	return process.Process{PIDFile: p.path("run", name+".pid"), Mark: "=" + p.dir + string(filepath.Separator)}
}

func (p *Plane) path(elements ...string) string {
	return filepath.Join(append([]string{p.dir}, elements...)...)
}
