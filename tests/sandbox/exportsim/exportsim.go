// Package exportsim simulates VirtualMachineExports of PVCs and snapshots: the controller, the server, and the kubelet's port-forward to it.
package exportsim

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	exportv1 "kubevirt.io/api/export/v1beta1"
	snapshotv1 "kubevirt.io/api/snapshot/v1beta1"

	"virtgo.kubevirt/tests/sandbox/admission"
	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/reconcile"
	"virtgo.kubevirt/tests/sandbox/virtsim/admit"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// Ingress is an annotation of a namespace that gives its exports an external link: "true", or "broken" for one that answers 404.
const Ingress = "sandbox.virtgo.kubevirt/export-ingress"

const recheck = 100 * time.Millisecond

type simulator struct {
	*host.Host
	port int
	// served maps a token to the *serving of its export.
	served sync.Map
}

// Install adds the kind's webhook, its controller and its server.
func Install(ctx context.Context, h *host.Host) (err error) {
	s := &simulator{Host: h}
	if s.port, err = h.Serve(ctx, s); err != nil {
		return err
	}
	h.Kubelet.HandleFunc("GET /portForward/{namespace}/{name}", s.forward)
	h.Admit(host.Webhook{
		Name: "virtualmachineexport-validator.export.kubevirt.io", Group: exportv1.SchemeGroupVersion.Group,
		Resources: []string{"virtualmachineexports"}, Operations: []registrationv1.OperationType{registrationv1.Create}, Handle: s.admit,
	})
	return errors.Join(exportv1.AddToScheme(client.Scheme),
		h.Control("exports", func(b *reconcile.Builder) { b.For(&exportv1.VirtualMachineExport{}) }, s.reconcile))
}

// admit knows the gate VMExport, which is gone in 1.9.
func (s *simulator) admit(ctx context.Context, request admission.Request) admission.Response {
	settings, err := virt.ReadSettings(ctx, s.Host, request.Namespace)
	if on, named := settings.Gates["VMExport"]; named && !on && settings.Before(9) {
		err = errors.New("vm export feature gate not enabled")
	}
	if err != nil {
		return admit.BadRequest(err)
	}
	return admission.Allowed()
}

func (s *simulator) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	export := &exportv1.VirtualMachineExport{}
	if err := s.Client.Get(ctx, request.NamespacedName, export); err != nil || export.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	before := export.DeepCopy()
	export.Status = &exportv1.VirtualMachineExportStatus{
		Phase: exportv1.Pending, ServiceName: "virt-export-" + export.Name, TokenSecretRef: new("export-token-" + export.Name),
	}
	ready, err := s.provide(ctx, export)
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	ready.Type, ready.Status = exportv1.ConditionReady, corev1.ConditionFalse
	if export.Status.Phase == exportv1.Ready {
		ready.Status = corev1.ConditionTrue
	}
	if export.Status.Conditions = []exportv1.Condition{ready}; !equality.Semantic.DeepEqual(before.Status, export.Status) {
		err = s.Live.Status().Update(ctx, export)
	}
	return reconcile.Result{RequeueAfter: recheck}, client.IgnoreNotFound(err)
}

// provide has a pod serve the source while nothing else uses it, and returns the reason of the Ready condition.
func (s *simulator) provide(ctx context.Context, export *exportv1.VirtualMachineExport) (exportv1.Condition, error) {
	owned := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, Namespace: export.Namespace, OwnerReferences: []metav1.OwnerReference{
			*metav1.NewControllerRef(export, exportv1.SchemeGroupVersion.WithKind("VirtualMachineExport")),
		}}
	}
	pod := &corev1.Pod{ObjectMeta: owned(export.Status.ServiceName), Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "exporter", Image: "registry.example/virt-exportserver:v1.9.0"}},
	}}
	pod.Labels = map[string]string{"kubevirt.io.virt-export-service": export.Name}
	claims, obstacle, err := s.claimsOf(ctx, export)
	if err != nil {
		return obstacle, err
	}
	if obstacle.Reason != "" {
		return obstacle, client.IgnoreNotFound(s.Live.Delete(ctx, pod))
	}
	secret := &corev1.Secret{ObjectMeta: owned(*export.Status.TokenSecretRef), Data: map[string][]byte{"token": []byte(rand.Text())}}
	if err := errors.Join(s.ensure(ctx, secret), s.ensure(ctx, pod)); err != nil || pod.Status.Phase != corev1.PodRunning {
		return exportv1.Condition{Reason: "PodPending"}, err
	}
	s.served.Store(string(secret.Data["token"]), &serving{pod: client.ObjectKeyFromObject(pod), uid: pod.UID, claims: claims})

	var namespace corev1.Namespace
	err = s.Client.Get(ctx, client.ObjectKey{Name: export.Namespace}, &namespace)
	export.Status.Phase = exportv1.Ready
	export.Status.Links = &exportv1.VirtualMachineExportLinks{Internal: s.link(pod.Name+"."+pod.Namespace+".svc", claims)}
	switch proxy := fmt.Sprint("127.0.0.1:", s.port); namespace.Annotations[Ingress] {
	case "true":
		export.Status.Links.External = s.link(proxy, claims)
	case "broken":
		export.Status.Links.External = s.link(proxy+"/elsewhere", claims)
	}
	return exportv1.Condition{Reason: "PodReady"}, err
}

// ensure reads an object, or creates it.
func (s *simulator) ensure(ctx context.Context, obj client.Object) error {
	err := s.Live.Get(ctx, client.ObjectKeyFromObject(obj), obj)
	if apierrors.IsNotFound(err) {
		return s.Live.Create(ctx, obj)
	}
	return err
}

// claimsOf returns the claims to serve, or what is in the way. A snapshot's disks have the bytes that their claims have now.
func (s *simulator) claimsOf(ctx context.Context, export *exportv1.VirtualMachineExport) (claims []string, obstacle exportv1.Condition, err error) {
	key := client.ObjectKey{Namespace: export.Namespace, Name: export.Spec.Source.Name}
	if export.Spec.Source.Kind == "VirtualMachineSnapshot" {
		var snapshot snapshotv1.VirtualMachineSnapshot
		if s.Client.Get(ctx, key, &snapshot) != nil || snapshot.Status == nil || snapshot.Status.VirtualMachineSnapshotContentName == nil {
			return nil, exportv1.Condition{Reason: "VMSnapshotNotFound"}, nil //nolint:nilerr // the condition tells
		}
		var content snapshotv1.VirtualMachineSnapshotContent
		err = s.Live.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: *snapshot.Status.VirtualMachineSnapshotContentName}, &content)
		for _, backup := range content.Spec.VolumeBackups {
			claims = append(claims, backup.PersistentVolumeClaim.Name)
		}
		return claims, obstacle, err
	}
	var claim corev1.PersistentVolumeClaim
	if s.Client.Get(ctx, key, &claim) != nil || claim.Status.Phase != corev1.ClaimBound {
		return nil, exportv1.Condition{Reason: "InUse", Message: fmt.Sprintf("pvc %s is not populated", key)}, nil //nolint:nilerr // the condition tells
	}
	var pods corev1.PodList
	err = s.Client.List(ctx, &pods, client.InNamespace(key.Namespace), client.Shared{})
	for _, pod := range pods.Items {
		if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == key.Name
		}) {
			obstacle = exportv1.Condition{Reason: "InUse", Message: fmt.Sprintf("pvc %s is in use", key)}
		}
	}
	return []string{key.Name}, obstacle, err
}

func (s *simulator) link(base string, claims []string) *exportv1.VirtualMachineExportLink {
	link := &exportv1.VirtualMachineExportLink{Cert: string(s.CA.Cert)}
	for _, claim := range claims {
		image := "https://" + base + "/volumes/" + claim + "/disk.img"
		link.Volumes = append(link.Volumes, exportv1.VirtualMachineExportVolume{Name: claim, Formats: []exportv1.VirtualMachineExportVolumeFormat{
			{Format: exportv1.KubeVirtRaw, Url: image}, {Format: exportv1.KubeVirtGz, Url: image + ".gz"},
		}})
	}
	return link
}
