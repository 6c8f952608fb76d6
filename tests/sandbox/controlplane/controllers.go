package controlplane

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
)

var controllers = []string{
	"garbagecollector", "namespace", "resourcequota", "clusterrole-aggregation",
	"serviceaccount", "serviceaccount-token",
	"persistentvolume-binder", "persistentvolume-expander", "pvc-protection", "pv-protection",
	"deployment", "replicaset", "daemonset", "statefulset", "job", "ttl-after-finished", "endpointslice",
}

// StartControllers runs kube-controller-manager and waits until it works. Call it when
// every API is served: the garbage collector looks for new kinds only twice a minute.
func (p *Plane) StartControllers(ctx context.Context, admin client.Client) error {
	kubeconfig := p.path("pki", controllerManager+".kubeconfig")
	if err := p.WriteKubeconfig(kubeconfig, "system:"+controllerManager); err != nil {
		return err
	}
	works := func(ctx context.Context) error { return awaitGarbageCollector(ctx, admin) }
	return p.run(ctx, controllerManager, works,
		"--kubeconfig="+kubeconfig,
		"--controllers="+strings.Join(controllers, ","),
		"--leader-elect=false",
		"--feature-gates=WatchListClient=false", // Streamed lists need a newer etcd than some distributions have.
		"--secure-port=0",
		"--kube-api-qps=2000",
		"--kube-api-burst=4000",
		"--root-ca-file="+p.path("pki", "ca.crt"),
		"--service-account-private-key-file="+p.path("pki", "sa-signer.key"),
		"--flex-volume-plugin-dir="+p.path("run", "volume-plugins"),
	)
}

// awaitGarbageCollector waits for the controller that is last to be ready, since it watches every kind.
func awaitGarbageCollector(ctx context.Context, admin client.Client) error {
	orphan := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name: "orphan", Namespace: metav1.NamespaceSystem,
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "gone", UID: "gone"}},
	}}
	if err := admin.Create(ctx, orphan); err != nil {
		return err
	}
	return host.Await(ctx, func(ctx context.Context) error {
		if err := admin.Get(ctx, client.ObjectKeyFromObject(orphan), orphan); err != nil {
			return client.IgnoreNotFound(err)
		}
		return errors.New("the garbage collector is not at work")
	})
}
