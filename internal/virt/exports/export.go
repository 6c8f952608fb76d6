package exports

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/ownership"
)

// Resource is served from KubeVirt 1.9 on, which deprecates OlderVersion.
var Resource = object.Resource{APIVersion: "export.kubevirt.io/v1", Kind: "VirtualMachineExport", Plural: "virtualmachineexports"}

// OlderVersion has the same fields.
const OlderVersion = "export.kubevirt.io/v1beta1"

// Format is how a disk is sent.
type Format string

// The formats.
const (
	Raw  Format = "raw"
	Gzip Format = "gzip"
)

// What an export's server listens on and asks for.
const (
	Port        = 8443
	TokenHeader = "x-kubevirt-export-token"
)

// Name is the same for each run of one download, so that a run finds the export that a killed one left.
//
// KubeVirt restores each of a snapshot's PVCs under the export's name and its own. Before 1.6 those two have
// to fit into a label, so the name is cut where that helps. fits is false if it would no longer be unique.
func Name(source object.Object, destination string, restored []string) (name string, fits bool) {
	const shortest = 8
	sum := sha256.Sum256([]byte(source.UID() + "\n" + destination))
	name, room := fmt.Sprintf("virtgo-%x", sum[:6]), validation.DNS1123LabelMaxLength
	for _, pvc := range restored {
		room = min(room, validation.DNS1123LabelMaxLength-len("-"+pvc))
	}
	if room >= len(name) || room < shortest {
		return name, room >= shortest
	}
	return fmt.Sprintf("v%x", sum)[:room], true
}

// Of returns the fields of an export of a PVC or a snapshot. KubeVirt makes its token, and deletes that with it.
func Of(source object.Ref) object.Object {
	reference := virt.Reference(source)
	if source.Group() == "" {
		delete(reference, "apiGroup")
	}
	// The default of two hours would cut a large download short.
	return object.Object{"spec": map[string]any{"source": map[string]any(reference), "ttlDuration": "24h0m0s"}}
}

// Judge tells whether an export serves its disks. No phase means that it has failed.
func Judge(export object.Object) verdict.Verdict {
	phase, cause := export.String("status", "phase"), phrase.InBrackets(export.Condition("Ready").Cause())
	switch {
	case export == nil || export.Deleting():
		return verdict.Failedf("it has been deleted")
	case phase == "Ready" && export.Map("status", "links", "internal") != nil:
		return verdict.Donef("it is ready")
	case phase == "Skipped":
		return verdict.Stuckf("KubeVirt finds nothing to export%s", cause)
	default:
		return verdict.Pendingf("it is %s%s", cmp.Or(phase, "Pending"), cause).At(cause)
	}
}

// Link is one way to a disk.
type Link struct {
	// Authority is the PEM that vouches for the server. It may be empty for an external link.
	Authority string
	URLs      map[Format]string
}

// LinkTo returns an export's "internal" or "external" link to a PVC. It has no URLs if there is none.
func LinkTo(export object.Object, side, pvc string) Link {
	links := export.Map("status", "links", side)
	link := Link{Authority: links.String("cert"), URLs: map[Format]string{}}
	for _, volume := range links.Items("volumes") {
		// Some versions name a snapshot's disk after the PVC that they restore it to.
		if name := volume.String("name"); name == pvc || name == export.Name()+"-"+pvc {
			for _, format := range volume.Items("formats") {
				link.URLs[Format(format.String("format"))] = format.String("url")
			}
		}
	}
	return link
}

// InternalLink is [LinkTo], also for a PVC that an export's server serves and its status lacks.
// Before 1.9 that is so of one whose name is long or has a dot.
func InternalLink(export, server object.Object, pvc string) Link {
	link := LinkTo(export, "internal", pvc)
	host := export.String("status", "serviceName") + "." + export.Namespace() + ".svc"
	for _, container := range server.Items("spec", "containers") {
		for _, variable := range container.Items("env") {
			for format, file := range map[Format]string{Raw: "/disk.img", Gzip: "/disk.img.gz"} {
				if path := variable.String("value"); path == "/volumes/"+pvc+file || path == "/volumes/"+export.Name()+"-"+pvc+file {
					link.URLs[format] = cmp.Or(link.URLs[format], "https://"+host+path)
				}
			}
		}
	}
	return link
}

// Servers selects the pods of every export in a namespace.
func Servers(namespace string) object.Query {
	query := object.Pods.In(namespace)
	query.LabelSelector = "kubevirt.io.virt-export-service"
	return query
}

// Server returns the running pod of an export, or nil.
func Server(export object.Object, pods []object.Object) object.Object {
	at := slices.IndexFunc(pods, func(pod object.Object) bool {
		return ownership.Owns(export, pod) && !pod.Deleting() && pod.String("status", "phase") == "Running"
	})
	if at < 0 {
		return nil
	}
	return pods[at]
}
