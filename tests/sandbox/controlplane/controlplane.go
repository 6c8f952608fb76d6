// Package controlplane runs a real etcd, kube-apiserver and kube-controller-manager on loopback.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"k8s.io/client-go/rest"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/pki"
	"virtgo.kubevirt/tests/sandbox/process"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
)

// Plane is a running control plane whose files are all in one folder.
type Plane struct {
	CA *pki.CA

	dir string
	// port is the API server's.
	port, etcdURL string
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
func Start(ctx context.Context, dir string) (*Plane, error) {
	p := &Plane{dir: dir}
	for _, folder := range []string{"pki", "run", "etcd-data"} {
		if err := os.MkdirAll(p.path(folder), 0o700); err != nil {
			return nil, err
		}
	}
	// A server appends to its log, so that a restart keeps it.
	for _, name := range []string{etcd, apiServer, controllerManager} {
		if err := os.RemoveAll(p.path("logs", name+".log")); err != nil {
			return nil, err
		}
	}
	if err := p.writeCertificates(); err != nil {
		return nil, err
	}
	ports, err := freePorts(ctx, 3)
	if err != nil {
		return nil, err
	}
	p.port, p.etcdURL = ports[0], "http://127.0.0.1:"+ports[1]
	if err := p.startEtcd(ctx, "http://127.0.0.1:"+ports[2]); err != nil {
		return nil, err
	}
	if err := p.startAPIServer(ctx); err != nil {
		return nil, err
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
func (p *Plane) RestartAPIServer(ctx context.Context) error {
	if err := p.process(apiServer).Kill(); err != nil {
		return err
	}
	return p.startAPIServer(ctx)
}

func (p *Plane) startEtcd(ctx context.Context, peerURL string) error {
	return p.run(ctx, etcd, answers(&rest.Config{Host: p.etcdURL, QPS: -1}, "/health"),
		"--data-dir="+p.path("etcd-data"),
		"--listen-client-urls="+p.etcdURL,
		"--advertise-client-urls="+p.etcdURL,
		"--listen-peer-urls="+peerURL,
		"--log-level=error",
		"--quota-backend-bytes=8589934592",
		// A lone member waits out an election timeout before it leads.
		"--heartbeat-interval=50",
		"--election-timeout=250",
	)
}

func (p *Plane) startAPIServer(ctx context.Context) error {
	admin, err := p.Admin(host.User)
	if err != nil {
		return err
	}
	return p.run(ctx, apiServer, answers(admin, "/healthz"),
		"--etcd-servers="+p.etcdURL,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--secure-port="+p.port,
		"--cert-dir="+p.path("pki"),
		"--client-ca-file="+p.path("pki", "ca.crt"),
		"--authorization-mode=RBAC",
		"--allow-privileged=true",
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--profiling=false",
		// The nodes' other addresses are made up.
		"--kubelet-preferred-address-types=InternalDNS",
		// The estimate keeps asking for what an old etcd cannot tell.
		"--feature-gates=SizeBasedListCostEstimate=false",
		// No node controller would lift the taint, and pods need not wait for a default service account.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		"--service-account-issuer="+admin.Host+"/",
		"--service-account-key-file="+p.path("pki", "sa-signer.crt"),
		"--service-account-signing-key-file="+p.path("pki", "sa-signer.key"),
		"--proxy-client-cert-file="+p.path("pki", "aggregator.crt"),
		"--proxy-client-key-file="+p.path("pki", "aggregator.key"),
		"--requestheader-client-ca-file="+p.path("pki", "ca.crt"),
		"--requestheader-allowed-names="+host.AggregatorUser,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	)
}

// run starts the named server, and returns when await does or the server has ended.
func (p *Plane) run(ctx context.Context, name string, await func(context.Context) error, flags ...string) error {
	log, err := os.OpenFile(p.path("logs", name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	command := exec.Command(name, flags...)
	command.Stdout, command.Stderr = log, log
	// The higher GOGC trades memory for CPU, which tests are short of. As a flag, the other would stop an old etcd.
	command.Env = append(os.Environ(), "GOGC=400", "ETCD_UNSAFE_NO_FSYNC=true")
	if err := errors.Join(command.Start(), log.Close()); err != nil {
		return fmt.Errorf("starting %s: %w", name, err)
	}
	if err := os.WriteFile(p.process(name).PIDFile, []byte(strconv.Itoa(command.Process.Pid)+"\n"), 0o600); err != nil {
		return errors.Join(err, command.Process.Kill())
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(errors.Join(errors.New("it ended"), command.Wait())) }()
	if err := await(ctx); err != nil {
		return fmt.Errorf("starting %s: %w", name, errors.Join(context.Cause(ctx), err))
	}
	return nil
}

// answers waits until a server answers a GET of the path with success.
func answers(config *rest.Config, path string) func(context.Context) error {
	return func(ctx context.Context) error {
		server, err := client.New(config)
		if err != nil {
			return err
		}
		return host.Await(ctx, func(ctx context.Context) error {
			_, err := server.Request(path).MaxRetries(0).DoRaw(ctx)
			return err
		})
	}
}

func freePorts(ctx context.Context, count int) ([]string, error) {
	var ports []string
	for range count {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		// Each is held until all are chosen, so that they differ.
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

func (p *Plane) process(name string) process.Process {
	return process.Process{PIDFile: p.path("run", name+".pid"), Mark: "=" + p.dir + string(filepath.Separator)}
}

func (p *Plane) path(elements ...string) string {
	return filepath.Join(append([]string{p.dir}, elements...)...)
}
