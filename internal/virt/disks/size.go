package disks

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"virtgo.kubevirt/internal/kube/object"
)

// sizeIn reads the storage request of a PVC's spec; it is zero if there is none.
func sizeIn(spec object.Object) resource.Quantity {
	return quantity(spec.Get("resources", "requests", "storage"))
}

// quantity takes text or, as a DataVolume may hold, a number.
func quantity(value any) resource.Quantity {
	parsed, _ := resource.ParseQuantity(fmt.Sprint(value))
	return parsed
}

func (v Volume) request() resource.Quantity {
	if v.PVC == nil {
		return sizeIn(v.pvcTemplate())
	}
	return sizeIn(v.PVC.Map("spec"))
}

func (v Volume) capacity() resource.Quantity {
	return quantity(v.PVC.Get("status", "capacity", "storage"))
}

// Outgrows reports whether the request is for more than an existing volume has.
func (r Request) Outgrows(v Volume) bool { return v.mustGrow(r.Size()) }

// mustGrow reports whether the volume is smaller than size, which is a minimum.
func (v Volume) mustGrow(size resource.Quantity) bool {
	return size.Cmp(v.request()) > 0 && size.Cmp(v.capacity()) > 0
}

// oversized reports whether more was asked for earlier than size, beyond what CDI adds by itself.
func (v Volume) oversized(size resource.Quantity) bool {
	request := v.request()
	if size.IsZero() || size.Cmp(request) >= 0 {
		return false
	}
	inflated := v.PVC.Annotation(annCreatedFor) != "" || v.DataVolume != nil
	return !inflated || !withinOverhead(size, request) || size.Cmp(sizeIn(v.pvcTemplate())) < 0
}

// withinOverhead reports whether CDI may have made a request out of a smaller size.
func withinOverhead(size, request resource.Quantity) bool {
	// The file system's overhead is 6% unless an administrator has changed it, on top of rounding to 1 MiB.
	const mostOverhead, rounding = 1.25, 1 << 20
	return request.AsApproximateFloat64() <= (size.AsApproximateFloat64()+rounding)*mostOverhead
}

// RoundedTo returns the request without a size that a copy exceeds only by the overhead which [Request.ToHold] took over.
func (r Request) RoundedTo(copied Volume) Request {
	made := sizeIn(copied.pvcTemplate())
	if copied.DataVolume == nil {
		made = copied.request()
	}
	if size := r.Size(); size.Cmp(made) < 0 && withinOverhead(size, made) {
		r.PVC = r.PVC.Clone()
		r.PVC.Remove("spec", "resources")
	}
	return r
}

// DescribeSize gives the size that was asked for, and the PVC's where CDI or an expansion made it another.
func (v Volume) DescribeSize() string {
	request, original := v.request(), sizeIn(v.pvcTemplate())
	if original.IsZero() || original.Cmp(request) == 0 {
		return request.String()
	}
	return fmt.Sprintf("%s (created as %s)", &request, &original)
}

// ToHold returns the request with a size that takes the whole of another volume. A guest sees all of
// a block device, which may be larger than was asked for, but of a file system only what was.
func (r Request) ToHold(other Volume) Request {
	size, least := r.Size(), other.request()
	if capacity := other.capacity(); other.PVC.String("spec", "volumeMode") == string(corev1.PersistentVolumeBlock) && capacity.Cmp(least) > 0 {
		least = capacity
	}
	if r.PVC = r.PVC.Clone(); size.Cmp(least) < 0 {
		r.PVC.Set(least.String(), "spec", "resources", "requests", "storage")
	}
	return r
}
