package resource

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"

	"virtgo.kubevirt/internal/kube/object"
)

// appendHash names a ConfigMap or a Secret after its content.
func (r *run) appendHash(e *entry) {
	if !e.is("", "ConfigMap") && !e.is("", "Secret") {
		return
	}
	if prefix := e.wanted.String("metadata", "generateName"); e.generated {
		prefix += "-" + contentHash(e.wanted, "generateName", prefix)
		e.wanted.Set(prefix, "metadata", "generateName")
		e.ref.Name = object.GenerateName(prefix)
		return
	}
	for _, field := range []string{"stringData", "binaryData"} {
		if e.wanted[field] != nil && r.opts.State != Absent {
			r.Warnf("%s: as in kubernetes.core, append_hash covers data but not %s, so a change there keeps the name", e.ref, field)
		}
	}
	e.ref.Name += "-" + contentHash(e.wanted, "name", e.ref.Name)
}

// contentHash gives the hash that kubernetes.core does, so that the objects which it made are found.
func contentHash(o object.Object, nameKey, name string) string {
	given := func(key string) any {
		if value, found := o[key]; found {
			return value
		}
		return ""
	}
	text := fmt.Sprintf(`{"data":%s,"kind":%q,%q:%s`, pythonJSON(given("data")), o.Kind(), nameKey, pythonJSON(name))
	if o.Kind() == "Secret" {
		text += `,"type":` + pythonJSON(given("type"))
	}
	sum := sha256.Sum256([]byte(text + "}"))
	// kubectl's alphabet, which spells no words.
	return strings.NewReplacer("0", "g", "1", "h", "3", "k", "a", "m", "e", "t").Replace(hex.EncodeToString(sum[:5]))
}

// pythonJSON encodes as Python's json.dumps does: in ASCII, and with HTML left alone.
func pythonJSON(value any) string {
	var text, ascii strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // decoded JSON always encodes
	for _, unit := range utf16.Encode([]rune(strings.TrimSpace(text.String()))) {
		if unit > '~' {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		} else {
			ascii.WriteRune(rune(unit))
		}
	}
	return ascii.String()
}
