package redact

import (
	"regexp"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// MasksSecrets returns the option mask_secrets.
func (r Redactor) MasksSecrets() bool { return r.maskSecrets }

// WithoutCredentials masks those of every URL in free text.
func WithoutCredentials(text string) string { return replaceAll(text, Credentials(text), PartMask) }

// Text masks free text that a program with access to these objects has printed: their
// secrets, the passwords inside those, and whatever else looks like a secret.
func (r Rules) Text(text string, sources ...object.Object) string {
	text = WithoutCredentials(text)
	var secrets []string
	for _, source := range sources {
		for _, secret := range r.Secrets(source) {
			secrets = append(append(secrets, secret), valuesIn(secret)...)
		}
	}
	// Either end of a key may lie outside the text.
	text = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|\z)`).ReplaceAllString(text, PartMask)
	text = regexp.MustCompile(`(?m)(^.*[A-Za-z0-9+/]{40}=*\n)+(.*\n)?.*-----END [A-Z ]*PRIVATE KEY-----`).ReplaceAllString(text, PartMask)
	text = regexp.MustCompile(`(?i)((?:password|passwd|passphrase|token|secret|api[_-]?key)["']?(?:[ \t]*=|:)[ \t]*)\S.*`).ReplaceAllString(text, "${1}"+PartMask)
	// cloud-init prints the passwords that it makes up under this heading, as user:password.
	text = regexp.MustCompile(`'random' passwords\s+(\S+:\S+\s*)+`).ReplaceAllStringFunc(text, func(list string) string {
		return regexp.MustCompile(`:\S+`).ReplaceAllString(list, ":"+PartMask)
	})
	return replaceAll(text, secrets, PartMask)
}

// valuesIn finds the passwords in a script or configuration: values with a telling name, and lines of the form user:password.
func valuesIn(text string) (values []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimLeft(strings.TrimSpace(line), "- ")
		at := strings.IndexAny(line, ":=")
		if at < 0 {
			continue
		}
		name, value := line[:at], strings.Trim(line[at+1:], ` "',}`)
		isLogin := line[at] == ':' && !strings.ContainsAny(line, " /")
		if SoundsSecret(name) && !slices.Contains([]string{"true", "false"}, strings.ToLower(value)) || isLogin {
			values = append(values, value)
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestSecret })
}
