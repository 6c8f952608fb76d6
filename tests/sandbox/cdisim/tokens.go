package cdisim

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/tests/sandbox/host"
)

const (
	operationUpload = "Upload"
	operationClone  = "Clone"
)

// grant is the payload of an upload or clone token.
type grant struct {
	Operation string    `json:"operation"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	Expires   time.Time `json:"expires"`
}

func cloneGrant(origin cloneOrigin, lifetime time.Duration) grant {
	return grant{Operation: operationClone, Namespace: origin.namespace, Name: origin.name, Expires: time.Now().Add(lifetime)}
}

// signer makes tokens in the shape of CDI's JWTs, with a key that lasts as long as the sandbox.
type signer struct{ key []byte }

func newSigner() signer { return signer{key: []byte(rand.Text())} }

func (s signer) seal(content string) string {
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte(content))
	return content + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (s signer) sign(g grant) string {
	payload, _ := json.Marshal(g) // Strings and a time always encode.
	return s.seal(base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"HS256"}`)) + "." + base64.RawURLEncoding.EncodeToString(payload))
}

func (s signer) verify(token, operation string) (g grant, valid bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 || !hmac.Equal([]byte(s.seal(parts[0]+"."+parts[1])), []byte(token)) {
		return g, false
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	valid = err == nil && json.Unmarshal(payload, &g) == nil && g.Operation == operation && time.Now().Before(g.Expires)
	return g, valid
}

// serveTokens answers 200, not 201, and issues a token whether or not the claim exists.
func (s *simulator) serveTokens(api *host.API) {
	api.Advertise(metav1.APIResource{
		Name: "uploadtokenrequests", SingularName: "uploadtokenrequest", Kind: "UploadTokenRequest",
		Namespaced: true, Verbs: metav1.Verbs{"create"}, ShortNames: []string{"utr", "utrs"},
	})
	api.Handle(http.MethodPost, "namespaces/{namespace}/uploadtokenrequests", func(w http.ResponseWriter, r *http.Request) {
		var request fields
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request == nil {
			host.WriteError(w, apierrors.NewBadRequest("the body is not an UploadTokenRequest"))
			return
		}
		namespace, name := r.PathValue("namespace"), text(request, "spec", "pvcName")
		claim, _ := readClaim(r.Context(), s.live, namespace, name)
		expires := time.Now().Add(durationKnob(claim, UploadExpiry, 310*time.Second))
		request["status"] = fields{"token": s.signer.sign(grant{Operation: operationUpload, Namespace: namespace, Name: name, Expires: expires})}
		host.WriteJSON(w, http.StatusOK, request)
	})
}
