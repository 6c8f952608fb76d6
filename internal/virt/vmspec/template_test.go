package vmspec

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretParametersAreOnlyCredentials(t *testing.T) {
	t.Parallel()
	options := Options{TemplateParameters: map[string]any{
		"CLOUD_USER_PASSWORD": "hunter2", "api_token": int64(731964),
		"GPU_PASSTHROUGH": int64(1), "PASSWORD_LOGIN": "false", "TLS_SECRET_NAME": "web-tls", "SIZE": "10Gi",
	}}
	assert.ElementsMatch(t, []string{"hunter2", "731964"}, options.SecretParameters())
}
