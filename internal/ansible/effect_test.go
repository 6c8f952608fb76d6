package ansible

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnOptionWithoutEffectIsNamed(t *testing.T) {
	type options struct {
		State  string `option:"state" default:"present" choices:"present,restored,absent"`
		Src    string `option:"src"`
		Force  bool   `option:"force" default:"false" only:"state=restored,absent"`
		Remote bool   `option:"remote" default:"false" only:"src"`
		Merge  string `option:"merge" only:"force=false"`
	}
	for _, c := range []struct {
		given dict
		want  []string
	}{
		{dict{"force": false, "remote": "no", "merge": "json"}, nil},
		{dict{"force": true, "state": "absent", "remote": true, "src": "a"}, nil},
		{dict{"force": true}, []string{"force has no effect without state: restored or absent"}},
		{dict{"remote": true, "src": ""}, []string{"remote has no effect without src"}},
		{dict{"force": true, "state": "absent", "merge": "json"}, []string{"merge has no effect without force: false"}},
	} {
		runner := &Runner{}
		_, _, err := Decode[options](runner, "", c.given, nil)
		require.NoError(t, err)
		assert.Equal(t, c.want, runner.Warnings(), c.given)
	}

	_, err := Declare(reflect.TypeFor[struct {
		Force bool `option:"force" only:"stat=absent"`
	}](), nil)
	assert.ErrorContains(t, err, `"stat", which is no option`)
}
