package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"k8s.io/client-go/rest"

	"virtgo.kubevirt/tests/sandbox/cdisim"
	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/controlplane"
	"virtgo.kubevirt/tests/sandbox/crds"
	"virtgo.kubevirt/tests/sandbox/exportsim"
	"virtgo.kubevirt/tests/sandbox/guestsim"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/nodes"
	"virtgo.kubevirt/tests/sandbox/opsim"
	"virtgo.kubevirt/tests/sandbox/poolsim"
	"virtgo.kubevirt/tests/sandbox/portsim"
	"virtgo.kubevirt/tests/sandbox/templatesim"
	"virtgo.kubevirt/tests/sandbox/virtsim"
)

// parts are the pieces of the simulator.
var parts = []host.Part{cdisim.Install, nodes.Install, virtsim.Install, opsim.Install, poolsim.Install, portsim.Install, guestsim.Install, exportsim.Install, templatesim.Install}

// serve is the background process: it runs the simulator, and is the servers' parent.
func serve(f folder) (err error) {
	defer func() { err = errors.Join(err, destroy(f)) }()
	debug.SetGCPercent(200)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	restart := make(chan os.Signal, 1)
	signal.Notify(restart, syscall.SIGUSR1)

	crdDirs := os.Getenv("SANDBOX_CRDS")
	plane, simulator, err := assemble(ctx, f, filepath.SplitList(crdDirs))
	if err != nil {
		return err
	}
	slog.Info("starting the simulator")
	ended, err := simulator.Start(ctx)
	if err != nil {
		return err
	}
	slog.Info("starting kube-controller-manager")
	if err := plane.StartControllers(ctx, simulator.Live); err != nil {
		return err
	}
	if err := simulator.AwaitParts(ctx); err != nil {
		return err
	}
	if err := plane.WriteKubeconfig(f.path("kubeconfig"), "admin"); err != nil {
		return err
	}
	for {
		slog.Info("ready")
		if err := os.WriteFile(f.path("ready"), []byte(crdDirs), 0o600); err != nil {
			return err
		}
		select {
		case err := <-ended:
			return err
		case <-restart:
		}
		slog.Info("restarting the API server")
		if err := plane.RestartAPIServer(ctx); err != nil {
			return err
		}
		if err := simulator.AwaitAPIs(ctx); err != nil {
			return err
		}
	}
}

// assemble starts the API server with its CRDs, and lets each part add itself to the simulator.
func assemble(ctx context.Context, f folder, crdDirs []string) (*controlplane.Plane, *host.Host, error) {
	definitions, err := crds.Load(crdDirs)
	if err != nil {
		return nil, nil, err
	}
	slog.Info("starting etcd and kube-apiserver")
	plane, err := controlplane.Start(ctx, string(f))
	if err != nil {
		return nil, nil, err
	}
	config, err := plane.Admin(host.User)
	if err != nil {
		return nil, nil, err
	}
	config.WarningHandlerWithContext = rest.NoWarnings{}
	live, err := client.New(config)
	if err != nil {
		return nil, nil, err
	}
	slog.Info("installing CRDs")
	if err := crds.Install(ctx, live, definitions); err != nil {
		return nil, nil, err
	}
	simulator := host.New(ctx, live, plane.CA, string(f))
	for _, part := range parts {
		if err := part(ctx, simulator); err != nil {
			return nil, nil, err
		}
	}
	return plane, simulator, nil
}
