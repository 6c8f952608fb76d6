package disks

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// The label that CDI keeps putting on the PVCs that it fills.
const cdiLabel, cdiLabelValue = "app", "containerized-data-importer"

// Difference is a field that cannot change, and whose stored value is not the wanted one.
type Difference struct {
	Option         string
	Stored, wanted any
	// renewed tells that only credentials differ, which would look alike once masked.
	renewed bool
}

func (d Difference) String() string {
	if d.renewed {
		return d.Option + " has other credentials than the task, and CDI keeps using them until the volume is filled"
	}
	if d.Stored == nil {
		return fmt.Sprintf("%s is not set, but the task wants %s", d.Option, show(d.wanted))
	}
	return fmt.Sprintf("%s is %s, but the task wants %s", d.Option, show(d.Stored), show(d.wanted))
}

func show(value any) string {
	if text, isText := value.(string); isText && text != "" {
		return text
	}
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// Refusal returns why an existing volume cannot become the requested one, or nil.
func (r Request) Refusal(v Volume) error {
	const remedy = "; nothing is re-created implicitly: use another name, or remove the volume and its data with kubevirt_pvc's state: absent first"
	if r.Source != nil && r.Source.Kind == sourceUpload && !v.TakesUpload() && !r.Adopts() {
		return fmt.Errorf("%s already exists and was not made for an upload, so it may hold other data and is not written over%s", v.Title(), remedy)
	}
	if r.Source != nil && v.StoredSource() == nil && !r.Adopts() {
		return fmt.Errorf("%s already exists and does not record cdi_source.%s as its source, so it may hold other data and is not imported over"+
			"; drop cdi_source to manage it as it is, or use another name, or remove it with kubevirt_pvc's state: absent first", v.Title(), r.Source.Kind)
	}
	var faults []string
	for _, d := range slices.Concat(r.SourceDifferences(v), r.specDifferences(v)) {
		faults = append(faults, d.String())
	}
	if faults != nil {
		return fmt.Errorf("%s differs in what cannot be changed: %s%s", v.Title(), strings.Join(faults, "; "), remedy)
	}
	for _, key := range []string{annImportSource, annEndpoint, annUploadTarget, annCloneRequest} {
		wanted := r.PVC.Get("metadata", "annotations", key)
		if wanted != nil && wanted != v.PVC.Get("metadata", "annotations", key) {
			return fmt.Errorf("the annotation %s would let CDI write over the data of %s%s", key, v.Title(), remedy)
		}
	}
	if size := r.Size(); v.mustGrow(size) && !v.Bound() {
		return fmt.Errorf("cannot expand %s from %s to %s: only a bound PVC can grow, and this one is not bound yet", v.Title(), v.DescribeSize(), &size)
	}
	return nil
}

// SourceDifferences compares the given keys only: as everywhere, an omitted one stays as it is.
func (r Request) SourceDifferences(v Volume) []Difference {
	wanted, stored := r.Source, v.StoredSource()
	if wanted == nil || stored == nil {
		return nil
	}
	if wanted.Kind != stored.Kind {
		return []Difference{{Option: "cdi_source", Stored: stored.Kind, wanted: wanted.Kind}}
	}
	var differences []Difference
	for _, key := range slices.Sorted(maps.Keys(wanted.Fields)) {
		renewed := renews(key, stored.Fields, wanted.Fields)
		if !same(stored.Fields[key], wanted.Fields[key]) && (!renewed || !v.Populated()) {
			differences = append(differences, Difference{"cdi_source." + wanted.Kind + "." + key, stored.Fields[key], wanted.Fields[key], renewed})
		}
	}
	if wanted.ContentType != "" && wanted.ContentType != stored.ContentType {
		differences = append(differences, Difference{Option: "content_type", Stored: stored.ContentType, wanted: wanted.ContentType})
	}
	return differences
}

func (r Request) specDifferences(v Volume) []Difference {
	stored := v.PVC.Map("spec")
	if v.PVC == nil {
		stored = v.pvcTemplate()
	}
	options := map[string]string{
		"accessModes": "access_modes", "storageClassName": "storage_class_name", "volumeMode": "volume_mode",
		"volumeName": "volume_name", "selector": "selector",
	}
	var differences []Difference
	wanted := r.PVC.Map("spec")
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		option, isOption := options[key]
		switch {
		case wanted[key] == nil || same(stored[key], wanted[key]):
		case key == "accessModes" && sameSet(stored.Strings(key), wanted.Strings(key)):
		case v.PVC != nil && stored[key] == nil && (key == "storageClassName" || key == "volumeName"):
			// Kubernetes lets these be set once.
		case isOption:
			differences = append(differences, Difference{Option: fmt.Sprintf("%s (spec.%s)", option, key), Stored: stored[key], wanted: wanted[key]})
		case key == "dataSource" || key == "dataSourceRef":
			differences = append(differences, Difference{Option: "spec." + key, Stored: stored[key], wanted: wanted[key]})
		}
	}
	return differences
}

// same lets a missing value stand for an empty one at any depth: the cluster drops some of those and adds others,
// such as the null apiGroup of a dataSource.
func same(stored, wanted any) bool {
	return object.Equal(withoutEmpty(stored), withoutEmpty(wanted))
}

func withoutEmpty(value any) any {
	if fields, isMap := value.(map[string]any); isMap {
		kept := map[string]any{}
		for key, field := range fields {
			// An empty label is a value, and selects.
			if key != "matchLabels" || show(field) == "{}" {
				field = withoutEmpty(field)
			}
			if field != nil {
				kept[key] = field
			}
		}
		value = kept
	}
	if _, isText := value.(string); isText && value != "" || !slices.Contains([]string{`""`, "false", "[]", "{}"}, show(value)) {
		return value
	}
	return nil
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
}

// UpdatedPVC returns the stored PVC with everything changed that may change.
func (r Request) UpdatedPVC(v Volume) object.Object {
	changes := r.metadata()
	if r.contestsLabel(v) {
		changes.Remove("metadata", "labels", cdiLabel)
	}
	for key, value := range r.PVC.Map("spec") {
		if key != "resources" && key != "accessModes" && value != nil && !same(v.PVC.Get("spec", key), value) {
			changes.Set(value, "spec", key)
		}
	}
	if size := r.Size(); v.mustGrow(size) {
		changes.Set(size.String(), "spec", "resources", "requests", "storage")
	}
	// On the DataVolume this annotation counts only until the PVC is made.
	if r.BindImmediately && v.FilledByCDI() && v.Unclaimed() {
		changes.Set("true", "metadata", "annotations", annBindNow)
	}
	return object.Merge(v.PVC, changes)
}

// UpdatedDataVolume returns the stored DataVolume with its metadata changed: CDI refuses any change of the spec.
func (r Request) UpdatedDataVolume(v Volume) object.Object {
	changes := r.metadata()
	if r.BindImmediately && v.PVC == nil && !annotated(v.DataVolume, annBindNow) {
		changes.Set("true", "metadata", "annotations", annBindNow)
	}
	return object.Merge(v.DataVolume, changes)
}

func (r Request) contestsLabel(v Volume) bool {
	wanted := r.PVC.Label(cdiLabel)
	return wanted != "" && wanted != cdiLabelValue && v.PVC.Label(cdiLabel) == cdiLabelValue
}

// Cautions returns the parts of the request that are not carried out.
func (r Request) Cautions(v Volume) []string {
	var cautions []string
	if size := r.Size(); v.oversized(size) {
		cautions = append(cautions, fmt.Sprintf("%s stays at %s: size %s is smaller, and a PVC cannot shrink", v.Title(), v.DescribeSize(), &size))
	}
	if r.contestsLabel(v) {
		cautions = append(cautions, fmt.Sprintf("%s keeps the label %s=%s, which CDI sets on the PVCs that it fills", v.PVC.Title(), cdiLabel, cdiLabelValue))
	}
	if r.BindImmediately && !v.FilledByCDI() && !v.Bound() {
		cautions = append(cautions, "bind_immediately has no effect without cdi_source; cdi_source: {blank: true} gives an empty disk that is bound at once")
	}
	return cautions
}
