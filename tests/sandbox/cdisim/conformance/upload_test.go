package conformance

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"virtgo.kubevirt/tests/sandbox/client"
)

const (
	syncPath  = "/v1beta1/upload"
	asyncPath = "/v1beta1/upload-async"
	impatient = knob + "proxy-patience: 1ms"
)

var page = strings.Repeat("<html>not a disk</html>", 200)

// uploader finds the proxy and its CA as a client would.
type uploader struct {
	space
	url  string
	http *http.Client
}

func newUploader(t *testing.T) uploader {
	s := newSpace(t)
	var bundle corev1.ConfigMap
	require.NoError(t, s.client.Get(t.Context(), client.ObjectKey{Namespace: "cdi", Name: "cdi-uploadproxy-signer-bundle"}, &bundle))
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM([]byte(bundle.Data["ca-bundle.crt"])))
	return uploader{
		space: s,
		url:   s.get(volumes.GroupVersion().WithKind("CDIConfig"), "config").field("status.uploadProxyURL"),
		http:  &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}},
	}
}

// exchange returns "<code> <body>", or "broken" when there is no answer.
func (u uploader) exchange(via *http.Client, method, url, token string, body io.Reader) string {
	request, err := http.NewRequestWithContext(u.Context(), method, url, body)
	if !assert.NoError(u, err) {
		return ""
	}
	if strings.HasSuffix(url, "/uploadtokenrequests") {
		request.Header.Set("Content-Type", "application/json")
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := via.Do(request)
	if err != nil {
		return "broken"
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return strings.TrimSpace(fmt.Sprintf("%d %s", response.StatusCode, text))
}

func (u uploader) post(path, token, body string) string {
	return u.exchange(u.http, http.MethodPost, u.url+path, token, strings.NewReader(body))
}

func (u uploader) requestToken(version, claim string) string {
	config, err := loadConfig()
	require.NoError(u, err)
	api, err := rest.HTTPClientFor(config)
	require.NoError(u, err)
	url := strings.TrimSuffix(config.Host, "/") + "/apis/upload.cdi.kubevirt.io/" + version + "/namespaces/" + u.namespace + "/uploadtokenrequests"
	return u.exchange(api, http.MethodPost, url, "", strings.NewReader(`{"kind": "UploadTokenRequest", "spec": {"pvcName": "`+claim+`"}}`))
}

func (u uploader) token(claim string) string {
	code, body, _ := strings.Cut(u.requestToken("v1beta1", claim), " ")
	require.Equal(u, "200", code, body)
	var answer struct{ Status struct{ Token string } }
	require.NoError(u, json.Unmarshal([]byte(body), &answer))
	return answer.Status.Token
}

func qcow2(virtualSize uint64) string {
	header := append([]byte("QFI\xfb"), make([]byte, 1020)...)
	binary.BigEndian.PutUint64(header[24:], virtualSize)
	return string(header)
}

func TestProxyRefusesWhatIsNoReadyTarget(t *testing.T) {
	u := newUploader(t)
	u.create(claim("plain", "late"))
	u.create(claim("parked", "late", cdi+`storage.upload.target: ""`, impatient))
	u.create(claim("expired", "late", knob+"token-lifetime: -1s"))

	assert.Regexp(t, "^404 ", u.requestToken("v1alpha1", "nope"))
	assert.Equal(t, "200 OK", u.exchange(u.http, http.MethodGet, u.url+"/healthz", "", nil))
	for token, want := range map[string]string{
		"":                 "400",
		"not.a.token":      "401",
		u.token("expired"): "401",
		u.token("nope"):    "503 rejecting Upload Request for PVC nope that doesn&#39;t exist",
		u.token("plain"):   "503 PVC plain is not an upload target",
		u.token("parked"):  "503 context deadline exceeded",
	} {
		assert.Equal(t, want, u.post(syncPath, token, page))
	}
}

func TestUpload(t *testing.T) {
	for class, afterwards := range map[string]string{
		"direct":   "503 rejecting Upload Request for PVC disk that already finished uploading",
		"standard": "503 context deadline exceeded",
	} {
		t.Run(class, func(t *testing.T) {
			u := newUploader(t)
			follow := u.follow(volumes, "disk")
			u.create(volume("disk", class, `{upload: {}}`, impatient))
			assertPhases(t, []string{"Pending", "UploadScheduled", "UploadReady"}, follow(func(o object) bool { return o.phase() == "UploadReady" }))
			token := u.token("disk")

			assert.Equal(t, "200", u.exchange(u.http, http.MethodHead, u.url+asyncPath, token, nil))
			assert.Equal(t, "404", u.exchange(u.http, http.MethodHead, u.url+syncPath, token, nil))
			assert.Regexp(t, "^500 .*could not process image header: EOF$", u.post(asyncPath, token, ""))
			assert.Regexp(t, "^500 .*could not process image header: unexpected EOF$", u.post(asyncPath, token, "short"))
			assert.Regexp(t, "^400 .*virtual image size 2147483648 is larger than the reported available storage 1138166334", u.post(asyncPath, token, qcow2(2<<30)))
			assert.Equal(t, "200", u.post(asyncPath, token, page))

			seen := follow(ready)
			assert.Equal(t, []string{"N/A"}, seen.of(progress))
			assert.Equal(t, "False/Completed/Upload Complete", seen[len(seen)-1].running())
			target := u.get(claims, "disk")
			assert.Equal(t, fmt.Sprint(len(page)), target.note(knob+"received-bytes"))
			assert.Equal(t, fmt.Sprintf("%08x", crc32.Checksum([]byte(page), crc32.MakeTable(crc32.Castagnoli))), target.note(knob+"received-crc32c"))
			assert.Equal(t, afterwards, u.post(asyncPath, token, page))
		})
	}
}

func TestOneUploadAtATime(t *testing.T) {
	u := newUploader(t)
	u.create(claim("disk", "direct", cdi+`storage.upload.target: ""`))
	u.await(claims, "disk", podPhase, "Running")
	token := u.token("disk")
	rest, cut := io.Pipe()
	first := make(chan string, 1)
	go func() {
		first <- u.exchange(u.http, http.MethodPost, u.url+syncPath, token, io.MultiReader(bytes.NewReader(make([]byte, 1<<20)), rest))
	}()
	u.await(claims, "disk", func(o object) string { return o.note(knob + "upload-attempts") }, "1")
	assert.Equal(t, "503", u.post(syncPath, token, page))

	cut.CloseWithError(io.ErrClosedPipe)
	assert.Equal(t, "broken", <-first)
	u.poll(func() (bool, any) {
		answer := u.post(syncPath, token, qcow2(16<<20))
		return answer == "200", answer
	})
	assert.Equal(t, "Succeeded", podPhase(u.get(claims, "disk")), "the synchronous path answers after the conversion")
}

func TestUploadFaults(t *testing.T) {
	u := newUploader(t)
	follow := u.follow(volumes, "disk")
	u.create(volume("disk", "late-populator", `{upload: {}}`, bindNow, knob+`upload-faults: "401,500,502,503,cut,crash"`))
	follow(func(o object) bool { return o.phase() == "UploadReady" })
	for _, want := range []string{"^401$", "^500 Saving stream failed", "^502 .*connection refused", "^503$", "^broken$", "^200$"} {
		assert.Regexp(t, want, u.post(asyncPath, u.token("disk"), page))
	}

	seen := follow(func(o object) bool { return o.field("status.restartCount") == "1" })
	assert.Equal(t, []string{"UploadScheduled", "UploadReady"}, seen.of(object.phase))
	assert.Equal(t, "False/Error/UploadServer failed: could not convert image to raw", seen[0].running())
	assert.Empty(t, u.get(claims, "disk").note(knob+"received-bytes"))

	assert.Equal(t, "200", u.post(asyncPath, u.token("disk"), page))
	target := u.awaitFilled("disk")
	assert.Equal(t, "7", target.note(knob+"upload-attempts"))
	assert.Equal(t, "7", target.note(knob+"upload-tokens"))
}
