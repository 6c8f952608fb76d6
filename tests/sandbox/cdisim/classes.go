package cdisim

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/reconcile"
)

// The storage classes of the sandbox.
const (
	ClassStandard      = "standard"
	ClassLate          = "late"
	ClassDirect        = "direct"
	ClassLatePopulator = "late-populator"
	ClassBlock         = "block"
	ClassNoProfile     = "no-profile"
	ClassFull          = "full"
)

const (
	driverSuffix  = ".sandbox.example"
	driverCSI     = "csi" + driverSuffix
	driverBlock   = "block" + driverSuffix
	driverFull    = "full" + driverSuffix
	driverPlain   = "plain" + driverSuffix
	driverUnknown = "unknown" + driverSuffix
)

func storageClasses() []*storagev1.StorageClass {
	class := func(name, driver string, binding storagev1.VolumeBindingMode, expandable bool) *storagev1.StorageClass {
		return &storagev1.StorageClass{
			ObjectMeta:  metav1.ObjectMeta{Name: name},
			Provisioner: driver, VolumeBindingMode: &binding, AllowVolumeExpansion: &expandable,
		}
	}
	const atOnce, late = storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer
	standard := class(ClassStandard, driverCSI, atOnce, true)
	standard.Annotations = map[string]string{annDefaultClass: yes}
	return []*storagev1.StorageClass{
		standard,
		class(ClassLate, driverPlain, late, false),
		class(ClassDirect, driverPlain, atOnce, false),
		class(ClassLatePopulator, driverCSI, late, true),
		class(ClassBlock, driverBlock, atOnce, true),
		class(ClassNoProfile, driverUnknown, atOnce, false),
		class(ClassFull, driverFull, atOnce, false),
	}
}

func simulated(driver string) bool { return strings.HasSuffix(driver, driverSuffix) }

// class returns nil when there is no such class.
func (s *simulator) class(ctx context.Context, name *string) *storagev1.StorageClass {
	class := &storagev1.StorageClass{}
	if s.cache.Get(ctx, client.ObjectKey{Name: ptr.Deref(name, "")}, class) != nil {
		return nil
	}
	return class
}

// defaultClass returns the newest class with the first of the annotations that any class has.
func (s *simulator) defaultClass(ctx context.Context, annotations ...string) *storagev1.StorageClass {
	var classes storagev1.StorageClassList
	if s.cache.List(ctx, &classes) != nil {
		return nil
	}
	for _, annotation := range annotations {
		var newest *storagev1.StorageClass
		for i := range classes.Items {
			class := &classes.Items[i]
			if class.Annotations[annotation] == yes && (newest == nil || newest.CreationTimestamp.Before(&class.CreationTimestamp)) {
				newest = class
			}
		}
		if newest != nil {
			return newest
		}
	}
	return nil
}

func bindsLate(class *storagev1.StorageClass) bool {
	return class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

func (s *simulator) hasCSIDriver(ctx context.Context, class *storagev1.StorageClass) bool {
	return class != nil && s.cache.Get(ctx, client.ObjectKey{Name: class.Provisioner}, &storagev1.CSIDriver{}) == nil
}

func claimProperties(driver string) []any {
	set := func(access corev1.PersistentVolumeAccessMode, mode corev1.PersistentVolumeMode) fields {
		return fields{"accessModes": []any{string(access)}, "volumeMode": string(mode)}
	}
	filesystem := set(corev1.ReadWriteOnce, corev1.PersistentVolumeFilesystem)
	switch driver {
	case driverBlock:
		return []any{set(corev1.ReadWriteMany, corev1.PersistentVolumeBlock), set(corev1.ReadWriteOnce, corev1.PersistentVolumeBlock), filesystem}
	case driverCSI, driverPlain, driverFull:
		return []any{filesystem}
	}
	return nil
}

func (s *simulator) reconcileProfile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	class := &storagev1.StorageClass{}
	if err := s.cache.Get(ctx, request.NamespacedName, class); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{}, s.publishProfile(ctx, class)
}

func (s *simulator) publishProfile(ctx context.Context, class *storagev1.StorageClass) error {
	profile, err := read(ctx, s.live, cdiKind(kindProfile), "", class.Name)
	if apierrors.IsNotFound(err) {
		profile.Object["spec"] = fields{}
		profile.SetOwnerReferences(ownedBy(class, storagev1.SchemeGroupVersion.WithKind("StorageClass")))
		err = client.IgnoreAlreadyExists(s.client.Create(ctx, profile))
	}
	if err != nil {
		return err
	}
	status := fields{"storageClass": class.Name, "provisioner": class.Provisioner, "cloneStrategy": "copy"}
	if class.Provisioner == driverCSI {
		status["snapshotClass"] = ClassStandard
	}
	sets, _, _ := unstructured.NestedSlice(profile.Object, "spec", "claimPropertySets")
	if len(sets) == 0 {
		sets = claimProperties(class.Provisioner)
	}
	if len(sets) > 0 {
		status["claimPropertySets"] = sets
	}
	if equality.Semantic.DeepEqual(profile.Object["status"], status) {
		return nil
	}
	status["claimPropertySets"] = sets // When empty, this removes an earlier list.
	return s.setStatus(ctx, profile, status)
}
