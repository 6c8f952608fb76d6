package disks

import (
	"net/url"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/redact"
)

// signingSchemes are the query parameters of presigned URLs, in lower case; a trailing * stands for any ending. The
// first of each scheme is its signature. The list is exact, since any other parameter may say which image is meant.
var signingSchemes = [...]string{
	"x-amz-signature x-amz-*",
	"x-goog-signature x-goog-*",
	"signature expires awsaccesskeyid x-amz-security-token googleaccessid key-pair-id policy", // S3 and GCS version 2, CloudFront
	"sig sv ss srt sr sp st se si sip spr skoid sktid skt ske sks skv",                        // Azure
	"temp_url_sig temp_url_expires",                                                           // OpenStack Swift
	"access_token",
	"private_token",
}

// renews reports whether two values of a source's field differ in nothing but credentials, which expire and rotate.
func renews(field string, stored, wanted object.Object) bool {
	switch field {
	case "url":
		return unsigned(stored.String(field)) == unsigned(wanted.String(field))
	case "extraHeaders":
		return slices.EqualFunc(stored.Strings(field), wanted.Strings(field), func(a, b string) bool {
			name, _, _ := strings.Cut(a, ":")
			return a == b || redact.SoundsSecret(name) && strings.HasPrefix(b, name+":")
		})
	}
	return false
}

// unsigned returns a URL without its password and its signature.
func unsigned(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	if parsed.User != nil {
		parsed.User = url.User(parsed.User.Username())
	}
	parameters := strings.Split(parsed.RawQuery, "&")
	for _, scheme := range signingSchemes {
		names := strings.Fields(scheme)
		if slices.ContainsFunc(parameters, namedAnyOf(names[:1])) {
			parameters = slices.DeleteFunc(parameters, namedAnyOf(names))
		}
	}
	parsed.RawQuery = strings.Join(parameters, "&")
	return parsed.String()
}

func namedAnyOf(names []string) func(parameter string) bool {
	return func(parameter string) bool {
		given, _, _ := strings.Cut(strings.ToLower(parameter), "=")
		return slices.ContainsFunc(names, func(name string) bool {
			prefix, open := strings.CutSuffix(name, "*")
			return given == name || open && strings.HasPrefix(given, prefix)
		})
	}
}
