package names

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func TestDifferentIdentitiesGetDifferentNames(t *testing.T) {
	long := strings.Repeat("a", 63)
	if Generate(long, "ab", "c") == Generate(long, "a", "bc") || Generate(long, long+"1") == Generate(long, long+"2") {
		t.Error("different identities share a name")
	}
}

func FuzzGenerate(f *testing.F) {
	for _, readable := range []string{"", "1.2.0", "-Web--é-", strings.Repeat("a-", 40)} {
		f.Add(readable)
	}
	f.Fuzz(func(t *testing.T, readable string) {
		if name := Generate(readable, readable); len(validation.IsDNS1035Label(name)) > 0 {
			t.Errorf("%q gives %q", readable, name)
		}
	})
}
