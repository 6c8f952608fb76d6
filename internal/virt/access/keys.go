// Package access decides how a guest user's SSH keys and password are kept in Secrets and named in a VM's accessCredentials.
package access

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// IsPrivateKey tells a private key that was given in place of a public one.
func IsPrivateKey(text string) bool {
	return strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "PuTTY-User-Key-File")
}

// ParseKeys returns the lines of authorized_keys in the items, each of which may hold several. It drops
// comment lines, which the guest agent refuses. An error never quotes an item: it may be a secret.
func ParseKeys(items []string) (keys []string, err error) {
	for i, item := range items {
		if IsPrivateKey(item) {
			return nil, fmt.Errorf("item %d of ssh_keys is a private key; give the public one, from the .pub file", i+1)
		}
		for _, line := range keyLines(item) {
			if blobOf(line) == "" {
				return nil, fmt.Errorf("item %d of ssh_keys is not a whole public key such as ssh-ed25519 AAAA...; for a file, use the lookup ansible.builtin.file, "+
					"and put keys that hold a comma into a list", i+1)
			}
			keys = withKey(keys, line)
		}
	}
	return keys, nil
}

func keyLines(text string) (lines []string) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return lines
}

// blobOf returns the key itself, without options and comment, or "". A key's bytes start with its type, which also stands before it.
func blobOf(line string) string {
	fields := strings.Fields(line)
	for i := 1; i < len(fields); i++ {
		blob, err := base64.StdEncoding.DecodeString(fields[i])
		header := append(binary.BigEndian.AppendUint32(nil, uint32(len(fields[i-1]))), fields[i-1]...)
		if rest, typed := bytes.CutPrefix(blob, header); err == nil && typed && isWhole(fields[i-1], rest) {
			return fields[i]
		}
	}
	return ""
}

// isWhole notices a key that was cut short. Its parts each start with their length, unless it is a certificate.
func isWhole(keyType string, parts []byte) bool {
	const prefix = 4
	for len(parts) >= prefix {
		length := uint64(binary.BigEndian.Uint32(parts))
		if parts = parts[prefix:]; length >= uint64(len(parts)) {
			return length == uint64(len(parts)) || strings.Contains(keyType, "-cert-")
		}
		parts = parts[length:]
	}
	return false
}

func sameKey(line string) func(string) bool {
	blob := blobOf(line)
	return func(other string) bool { return other == line || blob != "" && blobOf(other) == blob }
}

// withKey adds a key, or gives one that is there its new options and comment.
func withKey(keys []string, line string) []string {
	if at := slices.IndexFunc(keys, sameKey(line)); at >= 0 {
		keys[at] = line
		return keys
	}
	return append(keys, line)
}
