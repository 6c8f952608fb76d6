package cdisim

import (
	"bufio"
	"context"
	"crypto/tls"
	_ "embed"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"virtgo.kubevirt/tests/sandbox/crds"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/pki"
)

//go:embed seed.yaml
var seedYAML string

// proxyAddress is what a client needs to reach the upload proxy.
type proxyAddress struct {
	url string
	ca  []byte
}

// startProxy serves HTTP/1.1 under a CA of its own, as the real proxy does.
func (s *simulator) startProxy(ctx context.Context) (proxyAddress, error) {
	ca, err := pki.NewCA("cdi-uploadproxy-signer")
	if err != nil {
		return proxyAddress{}, err
	}
	pair, err := ca.Server("cdi-uploadproxy." + cdiNamespace + ".svc")
	if err != nil {
		return proxyAddress{}, err
	}
	certificate, err := pair.TLS()
	if err != nil {
		return proxyAddress{}, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return proxyAddress{}, fmt.Errorf("listening for uploads: %w", err)
	}
	// Clients that distrust the certificate are part of the tests, and not worth a log line.
	server := &http.Server{Handler: s.proxyHandler(), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() {
		_ = server.Serve(tls.NewListener(bufferedListener{listener}, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}))
	}()
	return proxyAddress{url: "https://" + listener.Addr().String(), ca: ca.Cert}, nil
}

// bufferedListener spares a system call for each TLS record, so that the proxy is not what a benchmark measures.
type bufferedListener struct{ net.Listener }

func (l bufferedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return bufferedConn{conn, bufio.NewReaderSize(conn, 512<<10)}, nil
}

type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func served(ctx context.Context, h *host.Host, kind schema.GroupVersionKind) bool {
	_, err := h.Live.Resource(ctx, kind)
	return err == nil
}

func (s *simulator) seed(ctx context.Context, h *host.Host, proxy proxyAddress) error {
	if err := h.SeedYAML(seedYAML); err != nil {
		return err
	}
	h.Seed(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: cdiNamespace, Name: "cdi-uploadproxy-signer-bundle", Labels: map[string]string{cdiGroup: ""}},
		Data:       map[string]string{"ca-bundle.crt": string(proxy.ca)},
	})
	for _, driver := range []string{driverCSI, driverBlock, driverFull} {
		h.Seed(&storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: driver}, Spec: storagev1.CSIDriverSpec{AttachRequired: ptr.To(false)}})
	}
	for _, class := range storageClasses() {
		h.Seed(class)
		h.ReadyWhen(func(ctx context.Context) error {
			profile, err := read(ctx, s.cache, cdiKind(kindProfile), "", class.Name)
			if err == nil && profile.Object["status"] == nil {
				return fmt.Errorf("the StorageProfile %s has no status", class.Name)
			}
			return err
		})
	}

	settings := fields{"featureGates": []any{"HonorWaitForFirstConsumer"}, "uploadProxyURLOverride": proxy.url}
	config := newObject(cdiKind("CDIConfig"), "", "config")
	config.Object["spec"] = settings
	config.Object["status"] = fields{"uploadProxyURL": proxy.url, "filesystemOverhead": fields{"global": fmt.Sprint(filesystemOverhead)}}
	h.Seed(config)
	if operator := newObject(cdiKind("CDI"), "", "cdi"); served(ctx, h, operator.GroupVersionKind()) {
		const version = "v1.66.0"
		operator.Object["spec"] = fields{"config": settings}
		operator.Object["status"] = fields{
			"phase": "Deployed", "observedVersion": version, "operatorVersion": version, "targetVersion": version,
			"conditions": []any{fields{"type": "Available", "status": "True"}},
		}
		h.Seed(operator)
	}
	return nil
}

// installSnapshotKinds adds schemaless stand-ins for the CSI snapshot CRDs, unless real ones are loaded.
func installSnapshotKinds(ctx context.Context, h *host.Host) error {
	var missing []*apiextensionsv1.CustomResourceDefinition
	for _, wanted := range []struct {
		kind, plural string
		scope        apiextensionsv1.ResourceScope
	}{
		{kindSnapshot, "volumesnapshots", apiextensionsv1.NamespaceScoped},
		{"VolumeSnapshotClass", "volumesnapshotclasses", apiextensionsv1.ClusterScoped},
	} {
		kind := snapshotKind(wanted.kind)
		if served(ctx, h, kind) {
			continue
		}
		missing = append(missing, &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{
				Name:        wanted.plural + "." + kind.Group,
				Annotations: map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, a stand-in for tests"},
			},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: kind.Group, Scope: wanted.scope,
				Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Kind, Plural: wanted.plural, Singular: strings.ToLower(kind.Kind)},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: kind.Version, Served: true, Storage: true,
					Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
					Schema: &apiextensionsv1.CustomResourceValidation{
						OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: ptr.To(true)},
					},
				}},
			},
		})
	}
	return crds.Install(ctx, h.Live, missing)
}
