package cdisim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
)

const (
	mebibyte           = 1 << 20
	filesystemOverhead = 0.06
)

func roundUpToMebibyte(size int64) int64 { return (size + mebibyte - 1) / mebibyte * mebibyte }

func inflate(size int64) int64 {
	return int64(math.Ceil(float64(roundUpToMebibyte(size)) * (1 + filesystemOverhead)))
}

func requested(spec *corev1.PersistentVolumeClaimSpec) int64 {
	return spec.Resources.Requests.Storage().Value()
}

func storageOf(size int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(size, resource.DecimalSI)}
}

func isBlock(spec *corev1.PersistentVolumeClaimSpec) bool {
	return ptr.Deref(spec.VolumeMode, "") == corev1.PersistentVolumeBlock
}

// claimSpec renders a DataVolume's claim. An error is the message of ErrClaimNotValid.
func (s *simulator) claimSpec(ctx context.Context, volume *cdiv1.DataVolumeSpec) (*corev1.PersistentVolumeClaimSpec, error) {
	if volume.PVC != nil {
		spec := volume.PVC.DeepCopy()
		s.chooseClass(ctx, spec, annDefaultClass)
		return spec, nil
	}
	storage := volume.Storage.DeepCopy()
	spec := &corev1.PersistentVolumeClaimSpec{
		AccessModes: storage.AccessModes, VolumeMode: storage.VolumeMode, StorageClassName: storage.StorageClassName,
		Selector: storage.Selector, VolumeName: storage.VolumeName,
		DataSource: storage.DataSource, DataSourceRef: storage.DataSourceRef,
		Resources: corev1.VolumeResourceRequirements{Requests: storage.Resources.Requests},
	}
	if volume.ContentType != cdiv1.DataVolumeArchive {
		s.chooseClass(ctx, spec, annDefaultVirtClass, annDefaultClass)
		return spec, s.applyProfile(ctx, spec)
	}
	if isBlock(spec) {
		return nil, errors.New("ContentType Archive cannot have block volumeMode")
	}
	spec.VolumeMode = ptr.To(corev1.PersistentVolumeFilesystem)
	s.chooseClass(ctx, spec, annDefaultClass)
	return spec, s.applyProfile(ctx, spec)
}

func (s *simulator) chooseClass(ctx context.Context, spec *corev1.PersistentVolumeClaimSpec, defaults ...string) {
	if spec.StorageClassName != nil {
		return
	}
	if class := s.defaultClass(ctx, defaults...); class != nil {
		spec.StorageClassName = &class.Name
	}
}

// applyProfile fills in the modes that spec leaves open, and adds room for a filesystem.
func (s *simulator) applyProfile(ctx context.Context, spec *corev1.PersistentVolumeClaimSpec) error {
	class := s.class(ctx, spec.StorageClassName)
	if class == nil && len(spec.AccessModes) == 0 {
		return errors.New("PVC spec is missing accessMode and no storageClass to choose profile")
	}
	if class != nil {
		object, err := read(ctx, s.cache, cdiKind(kindProfile), "", class.Name)
		if err != nil {
			return fmt.Errorf("cannot get StorageProfile: %w", err)
		}
		var profile cdiv1.StorageProfile
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &profile); err != nil {
			return err
		}
		fillModes(spec, profile.Status.ClaimPropertySets)
		if len(spec.AccessModes) == 0 {
			return fmt.Errorf("no accessMode specified in StorageProfile %s", class.Name)
		}
	}
	if size := requested(spec); size > 0 {
		if !isBlock(spec) {
			size = inflate(size)
		}
		spec.Resources.Requests = storageOf(size)
	}
	return nil
}

func fillModes(spec *corev1.PersistentVolumeClaimSpec, sets []cdiv1.ClaimPropertySet) {
	for _, set := range sets {
		modeFits := spec.VolumeMode == nil || ptr.Equal(spec.VolumeMode, set.VolumeMode)
		accessFits := len(spec.AccessModes) == 0 || slices.Contains(set.AccessModes, spec.AccessModes[0])
		if modeFits && accessFits {
			spec.VolumeMode = set.VolumeMode
			if len(spec.AccessModes) == 0 {
				spec.AccessModes = set.AccessModes
			}
			return
		}
	}
}
