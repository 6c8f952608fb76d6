package cdisim

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/tests/sandbox/admission"
	"virtgo.kubevirt/tests/sandbox/client"
)

// deny answers as CDI does: a message and a code, but no reason.
func deny(code int32, message string) admission.Response {
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &metav1.Status{Code: code, Message: message}}}
}

// invalid keeps the space with which CDI joins its list of causes.
func invalid(cause string) admission.Response { return deny(http.StatusUnprocessableEntity, " "+cause) }

func decodeDataVolume(data []byte) (*dataVolume, error) {
	raw := &unstructured.Unstructured{}
	if err := raw.UnmarshalJSON(data); err != nil {
		return nil, err
	}
	return parseDataVolume(raw)
}

func patched(request admission.Request, object any) admission.Response {
	data, err := json.Marshal(object)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, data)
}

// mutateDataVolume gives a clone its token, if the user may read the source.
func (s *simulator) mutateDataVolume(ctx context.Context, request admission.Request) admission.Response {
	volume, err := decodeDataVolume(request.Object.Raw)
	if err != nil {
		return deny(http.StatusBadRequest, err.Error())
	}
	if !isClone(&volume.Spec) {
		return admission.Allowed()
	}
	origin, err := s.originOf(ctx, request.Namespace, &volume.Spec)
	if err != nil {
		return deny(http.StatusBadRequest, err.Error())
	}
	if origin.namespace != "" && origin.namespace != request.Namespace {
		if err := s.live.Get(ctx, client.ObjectKey{Name: origin.namespace}, &corev1.Namespace{}); err != nil {
			return deny(http.StatusBadRequest, err.Error())
		}
		if allowed, err := s.mayClone(ctx, request, origin); err != nil {
			return deny(http.StatusBadRequest, err.Error())
		} else if !allowed {
			return invalid(fmt.Sprintf("User %s has insufficient permissions in clone source namespace %s", request.UserInfo.Username, origin.namespace))
		}
	}
	metav1.SetMetaDataAnnotation(&volume.ObjectMeta, annCloneGrant, s.signer.sign(cloneGrant(origin, 5*time.Minute)))
	volume.raw.SetAnnotations(volume.Annotations)
	return patched(request, volume.raw)
}

func (s *simulator) mayClone(ctx context.Context, request admission.Request, origin cloneOrigin) (bool, error) {
	for _, right := range []authorizationv1.ResourceAttributes{{Group: cdiGroup, Resource: "datavolumes", Subresource: "source"}, {Resource: "pods"}} {
		right.Verb, right.Namespace, right.Name = "create", origin.namespace, origin.name
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: request.UserInfo.Username, Groups: request.UserInfo.Groups, ResourceAttributes: &right,
		}}
		if err := s.client.Create(ctx, review); err != nil || review.Status.Allowed {
			return review.Status.Allowed, err
		}
	}
	return false, nil
}

func (s *simulator) validateDataVolume(ctx context.Context, request admission.Request) admission.Response {
	volume, err := decodeDataVolume(request.Object.Raw)
	if err != nil {
		return deny(http.StatusBadRequest, err.Error())
	}
	if request.Operation == admissionv1.Update {
		old, err := decodeDataVolume(request.OldObject.Raw)
		if err != nil {
			return deny(http.StatusBadRequest, err.Error())
		}
		// The types compare quantities by value; the raw source has fields that the types lack.
		if !equality.Semantic.DeepEqual(old.Spec, volume.Spec) || !equality.Semantic.DeepEqual(old.rawSource(), volume.rawSource()) {
			return invalid("Cannot update DataVolume Spec")
		}
		return admission.Allowed()
	}
	if claim, err := readClaim(ctx, s.live, request.Namespace, volume.Name); err == nil && !ownedByDataVolume(claim) && !mayAdopt(volume, claim) {
		return invalid(fmt.Sprintf("Destination PVC %s/%s already exists", claim.Namespace, claim.Name))
	}
	for _, check := range []func(*dataVolume) string{storageFault, sourceFault, checksumFault} {
		if cause := check(volume); cause != "" {
			return invalid(cause)
		}
	}
	return admission.Allowed()
}

func (v *dataVolume) rawSource() fields {
	source, _, _ := unstructured.NestedMap(v.raw.Object, "spec", "source")
	return source
}

func storageFault(volume *dataVolume) string {
	claim, storage := volume.Spec.PVC, volume.Spec.Storage
	switch {
	case claim == nil && storage == nil:
		return "Missing Data volume PVC"
	case claim != nil && storage != nil:
		return "Duplicate storage definition, both target storage and target pvc defined"
	case claim != nil && len(claim.AccessModes) == 0:
		return "Required value: at least 1 access mode is required"
	case claim != nil && len(claim.AccessModes) > 1:
		return "PVC multiple accessModes"
	case claim != nil:
		return sizeFault("PVC", claim.Resources.Requests, false)
	}
	return sizeFault("Storage", storage.Resources.Requests, isClone(&volume.Spec))
}

func sizeFault(form string, requests corev1.ResourceList, optional bool) string {
	size, given := requests[corev1.ResourceStorage]
	switch {
	case !given && !optional:
		return form + " size is missing"
	case given && size.Value() < mebibyte:
		return form + " size should be at least 1MiB"
	}
	return ""
}

func sourceFault(volume *dataVolume) string {
	spec, members := &volume.Spec, volume.rawSource()
	external := spec.PVC != nil && (spec.PVC.DataSource != nil || spec.PVC.DataSourceRef != nil) ||
		spec.Storage != nil && (spec.Storage.DataSource != nil || spec.Storage.DataSourceRef != nil)
	switch {
	case spec.Source == nil && spec.SourceRef == nil && !external:
		return "Data volume should have either Source or SourceRef, or be externally populated"
	case spec.Source == nil:
		return ""
	case spec.SourceRef != nil:
		return "Data volume should have either Source or SourceRef"
	case len(members) == 0:
		return "Missing Data volume source"
	case len(members) > 1:
		return "Multiple Data volume sources"
	case spec.Source.Blank != nil && spec.ContentType == cdiv1.DataVolumeArchive:
		return "SourceType cannot be blank and the contentType be archive"
	case spec.Source.PVC != nil && (spec.Source.PVC.Namespace == "" || spec.Source.PVC.Name == ""):
		return "spec.source.PVC source PVC is not valid"
	case spec.Source.Snapshot != nil && (spec.Source.Snapshot.Namespace == "" || spec.Source.Snapshot.Name == ""):
		return "spec.source.Snapshot source snapshot is not valid"
	case spec.Source.Registry != nil:
		return registryFault(spec.Source.Registry)
	}
	for _, member := range []string{"http", "s3", "gcs"} {
		if members[member] != nil {
			return urlFault(text(members, member, "url"))
		}
	}
	return ""
}

func urlFault(address string) string {
	parsed, err := url.ParseRequestURI(address)
	switch {
	case address == "":
		return "spec.source source URL is empty"
	case err != nil:
		return "spec.source Invalid source URL: " + address
	case !slices.Contains([]string{"http", "https", "gs"}, parsed.Scheme):
		return "spec.source Invalid source URL scheme: " + address
	}
	return ""
}

func registryFault(registry *cdiv1.DataVolumeSourceRegistry) string {
	address := ptr.Deref(registry.URL, "")
	switch {
	case (registry.URL == nil) == (registry.ImageStream == nil):
		return "Source registry should have either URL or ImageStream"
	case registry.URL != nil && !strings.HasPrefix(address, "docker://") && !strings.HasPrefix(address, "oci-archive://"):
		return "Illegal registry source URL scheme " + address
	}
	return ""
}

func checksumFault(volume *dataVolume) string {
	const prefix = "Invalid checksum format: "
	checksum := text(volume.rawSource(), "http", "checksum")
	algorithm, digest, separated := strings.Cut(checksum, ":")
	length, known := map[string]int{"md5": 32, "sha1": 40, "sha256": 64, "sha512": 128}[strings.ToLower(algorithm)]
	_, notHex := hex.DecodeString(digest)
	switch {
	case checksum == "":
		return ""
	case !separated:
		return prefix + "expected 'algorithm:hash'"
	case !known:
		return fmt.Sprintf("%sunsupported hash algorithm '%s': supported algorithms are: md5, sha1, sha256, sha512", prefix, algorithm)
	case len(digest) != length || notHex != nil:
		return fmt.Sprintf("%s%s needs %d hexadecimal characters", prefix, algorithm, length)
	}
	return ""
}

// mutateClaim completes a claim that asks for its storage profile by label.
func (s *simulator) mutateClaim(ctx context.Context, request admission.Request) admission.Response {
	claim := &corev1.PersistentVolumeClaim{}
	if err := json.Unmarshal(request.Object.Raw, claim); err != nil {
		return deny(http.StatusBadRequest, err.Error())
	}
	if claim.Labels[labelApplyProfile] != yes {
		return admission.Allowed()
	}
	if ptr.Deref(claim.Spec.VolumeMode, "") == "FromStorageProfile" {
		claim.Spec.VolumeMode = nil
	}
	s.chooseClass(ctx, &claim.Spec, annDefaultClass)
	if err := s.applyProfile(ctx, &claim.Spec); err != nil {
		return deny(http.StatusBadRequest, err.Error())
	}
	return patched(request, claim)
}
