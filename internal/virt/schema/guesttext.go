package schema

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Nothing here puts a value in a message: cloud-init data holds passwords.

const crlfScript = "is a script with Windows line ends (CRLF), which a Linux guest cannot run; save it with LF line ends"

// checkCloudInitText warns of text that the guest will not read as it was meant.
func (t *Typer) checkCloudInitText(path, text string, isUserData bool) {
	header, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	switch {
	case isUserData && !hasKnownHeader(text):
		t.warn(path, "does not begin with a header that cloud-init knows, so the guest will probably ignore it: "+
			"begin it with the line #cloud-config, or with #! for a script")
	case isUserData && isCRLFScript(text):
		t.warn(path, crlfScript)
	// Network data may also be in the form of Debian's /etc/network/interfaces.
	case isUserData && strings.EqualFold(strings.TrimSpace(header), "#cloud-config"), !isUserData && !strings.Contains(text, "iface "):
		if fault := yamlFault(text); fault != "" {
			t.warn(path, fault+", so cloud-init will ignore it")
		}
	}
}

// checkEncodedCloudInit does the same for the fields that hold the text in base64.
func (t *Typer) checkEncodedCloudInit(path string, value any) {
	encoded, _ := value.(string)
	// Compressed data is no text.
	if text, err := base64.StdEncoding.DecodeString(encoded); err == nil && !strings.HasPrefix(string(text), "\x1f\x8b") {
		t.checkCloudInitText(path, string(text), strings.HasSuffix(path, "userDataBase64"))
	}
}

func isCRLFScript(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "#!") && strings.Contains(text, "\r\n")
}

// yamlFault says why text is no YAML mapping, or returns "". The parser's own message can quote the text.
func yamlFault(text string) string {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		var line int
		if _, err := fmt.Sscanf(err.Error(), "yaml: line %d:", &line); err == nil {
			return fmt.Sprintf("is not valid YAML, at or after line %d", line)
		}
		return "is not valid YAML"
	}
	if len(document.Content) > 0 && document.Content[0].Kind != yaml.MappingNode && document.Content[0].Tag != "!!null" {
		return "is not a YAML mapping"
	}
	return ""
}

// asMeant returns a copy of a cloud-init mapping's value in which what YAML 1.1 did to unquoted text is undone.
// Where the text is lost, it warns. key is the nearest key above the value.
func (t *Typer) asMeant(path, key string, value any) any {
	switch value := plain(value).(type) {
	case map[string]any:
		meant := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			meant[key] = t.asMeant(keyPath(path, key), key, value[key])
		}
		return meant
	case []any:
		meant := make([]any, len(value))
		for i, item := range value {
			// The keys of such a mapping are half a command, and must stay out of paths.
			if _, isMapping := item.(map[string]any); isMapping && (key == "runcmd" || key == "bootcmd") {
				t.warn(indexPath(path, i), "was read as a mapping, since it has a colon and a space; put the command in quotes")
				meant[i] = item
			} else {
				meant[i] = t.asMeant(indexPath(path, i), key, item)
			}
		}
		return meant
	case string:
		if isCRLFScript(value) {
			t.warn(path, crlfScript)
		}
	case int64:
		if mac, isMAC := toMAC(value); isMAC && (key == "macaddress" || key == "mac_address") {
			return mac
		}
		// cloud-init reads the 420 that YAML makes of 0644 as it was meant. 644 is another mode.
		if wantsText(key) || key == "permissions" && (value > 0o777 || slices.Contains([]int64{400, 440, 444, 500}, value)) {
			t.warn(path, "was read as a number; put it in quotes, since YAML reads 0644 as 420 and 22:22 as 1342")
		}
	case float64:
		t.warn(path, "was read as a number; put it in quotes to keep every digit, since YAML reads 1.10 as 1.1")
	case bool:
		if wantsText(key) {
			t.warn(path, "was read as true or false, as YAML reads yes, no, on and off; put it in quotes")
		}
	}
	return value
}

// wantsText reports whether cloud-init takes only text under a key.
func wantsText(key string) bool {
	return slices.Contains([]string{
		"password", "passwd", "plain_text_passwd", "hashed_passwd", "name", "hostname", "fqdn", "locale", "layout", "timezone",
		"content", "path", "owner", "packages", "runcmd", "bootcmd", "macaddress", "mac_address", "addresses", "search",
	}, key)
}
