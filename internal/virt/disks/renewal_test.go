package disks

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestRenewedCredentialsAreTheSameSourceOnceFilled(t *testing.T) {
	t.Parallel()
	at := func(address string) string { return `{url: "https://` + address + `"}` }
	sending := func(header string) string { return `{url: "https://a/b", extraHeaders: ["` + header + `"]}` }
	for _, test := range []struct {
		stored, wanted string
		renewed        bool
	}{
		{at("a/b?X-Amz-Date=1&X-Amz-Signature=f0&versionId=7"), at("a/b?versionId=7&X-Amz-Date=2&X-Amz-Signature=f1"), true},
		{at("a/b?X-Goog-Date=1&X-Goog-Signature=f0"), at("a/b"), true},
		{at("a/b?AWSAccessKeyId=k&Expires=1&Signature=f0"), at("a/b?AWSAccessKeyId=l&Expires=2&Signature=f1"), true},
		{at("a/b?sp=r&se=1&sig=f0"), at("a/b?sp=r&se=2&sig=f1"), true},
		{at("me:old@a/b"), at("me:new@a/b"), true},
		{sending("Authorization: Bearer 1"), sending("Authorization: Bearer 2"), true},
		{at("a/b?X-Amz-Signature=f0"), at("a/c?X-Amz-Signature=f1"), false},
		{at("a/b?versionId=7&X-Amz-Signature=f0"), at("a/b?versionId=8&X-Amz-Signature=f1"), false},
		{at("a/get?key=fedora"), at("a/get?key=debian"), false},
		{at("a/b?sp=1"), at("a/b?sp=2"), false},
		{at("me:pw@a/b"), at("you:pw@a/b"), false},
		{sending("Accept: qcow2"), sending("Accept: raw"), false},
	} {
		v, r := imported(t), request(t, `{}`, `{http: `+test.wanted+`}`)
		v.DataVolume.Set(objecttest.Parse(t, test.stored), "spec", "source", "http")
		if test.renewed {
			assert.ErrorContains(t, r.Refusal(v), "has other credentials", test.wanted)
		}
		v.DataVolume.Set("Succeeded", "status", "phase")
		assert.Equal(t, test.renewed, r.Refusal(v) == nil, test.wanted)
	}
}
