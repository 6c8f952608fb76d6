package redact

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Credentials returns the secret parts of every URL and extra header in value, which is decoded JSON or text.
// Each comes with enough around it that masking it blots out nothing else.
func Credentials(value any) []string { return credentialsAt("", value) }

// credentialsAt is Credentials for the value of a key.
func credentialsAt(key string, value any) (found []string) {
	if strings.HasSuffix(key, "extraHeaders") || key == "extra_headers" {
		return secretHeaders(value)
	}
	switch v := value.(type) {
	case map[string]any:
		for key, inner := range v {
			found = append(found, credentialsAt(key, inner)...)
		}
	case []any:
		for _, item := range v {
			found = append(found, Credentials(item)...)
		}
	case string:
		for _, address := range addressesIn(v) {
			// The @ before an image's digest ends no password.
			address, _, _ = strings.Cut(address, "@sha256:")
			found = slices.Concat(found, userInfo(address), secretParameters(address))
		}
	}
	return slices.DeleteFunc(found, func(part string) bool { return strings.Contains(part, PartMask) })
}

// addressesIn returns what follows the scheme of each URL in text. A text that is one URL may have spaces in it.
func addressesIn(text string) (addresses []string) {
	scheme, address, found := strings.Cut(strings.TrimSpace(text), "://")
	if !found {
		return nil
	}
	if !strings.ContainsAny(scheme, " \n\"") && !strings.Contains(address, "\n") {
		addresses = append(addresses, address)
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '"' || unicode.IsSpace(r) }) {
		// The backslash is that of an escaped quote.
		if _, address, isURL := strings.Cut(strings.TrimRight(word, `\`), "://"); isURL && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// withBareValues adds the password, token or value of each part by itself, if that is too long to be an ordinary word.
func withBareValues(parts []string) []string {
	for _, part := range parts {
		if bare := strings.TrimSpace(part[strings.IndexAny(part, ":=")+1:]); len(bare) >= shortestPart && bare != part {
			parts = append(parts, bare)
		}
	}
	return parts
}

// userInfo reads the text itself, because a URL that does not parse is quoted in the refusal.
func userInfo(address string) []string {
	authority, _, _ := strings.Cut(address, "/")
	if !strings.Contains(authority, "@") {
		_, port, hasColon := strings.Cut(authority, ":")
		if _, err := strconv.Atoi(port); !hasColon || err == nil || strings.HasPrefix(authority, "[") {
			return nil
		}
		authority = address // what follows the colon is no port, so it is a password with a slash in it
	}
	info := authority[:max(0, strings.LastIndex(authority, "@"))]
	// A lone word is a token if it is long, and otherwise a user's name.
	if !strings.Contains(info, ":") && len(info) < shortestPart {
		return nil
	}
	forms := []string{info}
	if parsed, err := url.Parse("//" + info + "@host"); err == nil && parsed.User != nil && parsed.User.String() != info {
		forms = append(forms, parsed.User.String())
	}
	return forms
}

func secretParameters(address string) []string {
	_, query, _ := strings.Cut(address, "?")
	query, _, _ = strings.Cut(query, " ")
	var found []string
	for parameter := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(parameter, "="); value != "" && SoundsSecret(name) {
			found = append(found, parameter)
		}
	}
	return found
}

func secretHeaders(value any) []string {
	headers, _ := value.([]any)
	if joined, isText := value.(string); isText {
		for header := range strings.SplitSeq(joined, ",") {
			headers = append(headers, header)
		}
	}
	var found []string
	for _, entry := range headers {
		header, _ := entry.(string)
		if name, _, isHeader := strings.Cut(header, ":"); isHeader && SoundsSecret(name) {
			found = append(found, header)
		}
	}
	return found
}

// SoundsSecret judges the name of a URL's parameter or of a header.
func SoundsSecret(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "sig") || slices.ContainsFunc(
		[]string{"signature", "token", "key", "secret", "pass", "credential", "auth", "cookie"},
		func(word string) bool { return strings.Contains(name, word) })
}
