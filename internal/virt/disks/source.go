package disks

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/schema"
)

// The kinds of source that need a case of their own, by their keys in cdi_source.
const (
	sourceHTTP       = "http"
	sourceS3         = "s3"
	sourceRegistry   = "registry"
	sourcePVC        = "pvc"
	sourceSnapshot   = "snapshot"
	sourceDataSource = "data_source"
	sourceBlank      = "blank"
	sourceUpload     = "upload"

	sourceKinds    = "http, s3, gcs, registry, pvc, snapshot, data_source, blank, upload"
	defaultContent = "kubevirt"
)

// Source is where a volume's data comes from.
type Source struct {
	// Kind is the key in cdi_source.
	Kind string
	// Fields are that key's settings, as CDI spells them.
	Fields object.Object
	// ContentType is empty when not given.
	ContentType string
}

// UploadSource is the source of a volume that is filled by an upload.
func UploadSource(contentType string) *Source {
	return &Source{Kind: sourceUpload, Fields: object.Object{}, ContentType: contentType}
}

// ParseSource reads the cdi_source option of a volume in namespace. Faults of type go to typer.
func ParseSource(given map[string]any, namespace string, typer *schema.Typer) (*Source, error) {
	source := &Source{}
	var chosen, bare []string
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value := given[key]
		switch {
		case key == "content_type" || key == "contentType":
			if value != nil && value != defaultContent && value != "archive" {
				return nil, fmt.Errorf("value of cdi_source.%s must be one of: kubevirt, archive, got: %v", key, value)
			}
			source.ContentType, _ = value.(string)
		case !slices.Contains(strings.Split(sourceKinds, ", "), key):
			return nil, fmt.Errorf("cdi_source has no key %q: it takes content_type and one of %s; "+
				"settings such as url, secretRef and checksum go inside the source", key, sourceKinds)
		case value == nil:
			bare = append(bare, key)
		case !switchedOff(value):
			chosen = append(chosen, key)
		}
	}
	if chosen == nil && len(bare) == 1 {
		chosen = bare // as in a lone "blank:"
	}
	if len(chosen) != 1 {
		return nil, fmt.Errorf("cdi_source needs exactly one of %s, got: %s", sourceKinds, cmp.Or(strings.Join(chosen, ", "), "none"))
	}
	source.Kind = chosen[0]
	return source, source.setFields(given[source.Kind], namespace, typer)
}

func switchedOff(value any) bool {
	return slices.Contains([]string{"false", "no", "off"}, strings.ToLower(fmt.Sprint(value)))
}

func (s *Source) setFields(given any, namespace string, typer *schema.Typer) error {
	s.Fields = object.Object{}
	if s.Kind == sourceBlank || s.Kind == sourceUpload {
		return nil
	}
	option, required, path := "cdi_source."+s.Kind, "url", "spec.source."+s.Kind
	if s.refersToObject() {
		required, path = "name", "spec.source.pvc"
	}
	switch value := given.(type) {
	case string:
		s.Fields[required] = value
		if other, name, qualified := strings.Cut(value, "/"); qualified && s.refersToObject() {
			s.Fields["namespace"], s.Fields["name"] = other, name
		}
	case map[string]any:
		for key, field := range value {
			if field != nil && field != "" {
				s.Fields[camelCase(key)] = field
			}
		}
	}
	s.Fields = typer.Mapping(option, schema.DataVolume, path, s.Fields)
	if skip, isText := s.Fields["insecureSkipVerify"].(string); isText { // newer than the schema
		s.Fields["insecureSkipVerify"] = slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(skip))
	}
	if address, isText := s.Fields["url"].(string); isText {
		s.Fields["url"] = strings.TrimSpace(address)
	}

	if s.Fields.String(required) == "" && s.Fields.String("imageStream") == "" {
		return fmt.Errorf("%s needs a %s", option, required)
	}
	address := s.Fields.String("url")
	switch {
	case s.refersToObject():
		s.Fields["namespace"] = cmp.Or(s.Fields.String("namespace"), namespace)
	case s.Kind == sourceRegistry && address != "" && !strings.Contains(address, "://"):
		s.Fields["url"] = "docker://" + address
	case s.Kind == sourceS3 && strings.HasPrefix(address, "s3://"):
		return errors.New("CDI does not take s3:// addresses: write cdi_source.s3.url as https://<endpoint>/<bucket>/<key>")
	}
	return nil
}

func (s *Source) refersToObject() bool {
	return s.Kind == sourcePVC || s.Kind == sourceSnapshot || s.Kind == sourceDataSource
}

// camelCase lets secret_ref stand for secretRef, since every other option is in snake case.
func camelCase(key string) string {
	words := strings.Split(key, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// Spec returns the source's part of a DataVolume's spec.
func (s *Source) Spec() object.Object {
	spec := object.Object{}
	if s.Kind == sourceDataSource {
		spec.Set(object.Merge(object.Object{"kind": "DataSource"}, s.Fields), "sourceRef")
	} else {
		spec.Set(s.Fields, "source", s.Kind)
	}
	if s.ContentType != "" {
		spec["contentType"] = s.ContentType
	}
	return spec
}

// StoredSource returns what the volume is filled from, or nil if it does not say.
func (v Volume) StoredSource() *Source {
	if v.DataVolume == nil {
		return v.sourceInAnnotations()
	}
	spec := v.DataVolume.Map("spec")
	source := &Source{ContentType: cmp.Or(spec.String("contentType"), defaultContent)}
	if reference := spec.Map("sourceRef"); reference != nil {
		source.Kind, source.Fields = sourceDataSource, object.Merge(object.Object{"namespace": v.DataVolume.Namespace()}, reference)
	}
	for kind := range spec.Map("source") {
		source.Kind, source.Fields = kind, spec.Map("source", kind)
	}
	if source.Kind == "" {
		return nil
	}
	return source
}

// sourceInAnnotations reads a PVC as community.kubevirt wrote them, and as CDI does without a populator.
func (v Volume) sourceInAnnotations() *Source {
	pvc := v.PVC
	source := &Source{Fields: object.Object{}, ContentType: cmp.Or(pvc.Annotation(annContentType), defaultContent)}
	switch {
	case v.TakesUpload():
		source.Kind = sourceUpload
	case annotated(pvc, annCloneRequest):
		namespace, name, _ := strings.Cut(pvc.Annotation(annCloneRequest), "/")
		source.Kind, source.Fields = sourcePVC, object.Object{"namespace": namespace, "name": name}
	case pvc.Annotation(annImportSource) == "none":
		source.Kind = sourceBlank
	case v.annotatedSource():
		source.Kind = cmp.Or(pvc.Annotation(annImportSource), sourceHTTP)
		for field, key := range map[string]string{
			"url": "endpoint", "secretRef": "secretName", "certConfigMap": "certConfigMap", "checksum": "checksum",
		} {
			if value := pvc.Annotation(annImportPrefix + key); value != "" {
				source.Fields[field] = value
			}
		}
		for _, field := range []string{"extraHeaders", "secretExtraHeaders"} {
			if list := pvc.Annotation(annImportPrefix + field); list != "" {
				source.Fields.Set(strings.Split(list, ","), field)
			}
		}
	default:
		return nil
	}
	return source
}

// BlankSource is the source of an empty disk.
func BlankSource() *Source { return &Source{Kind: sourceBlank, Fields: object.Object{}} }

// CloneSource is the source of a PVC's copy.
func CloneSource(pvc object.Object) *Source {
	return &Source{Kind: sourcePVC, Fields: object.Object{"namespace": pvc.Namespace(), "name": pvc.Name()}}
}
