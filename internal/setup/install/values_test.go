package install

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func TestReadValuesAsEditorsSaveThem(t *testing.T) {
	const plain = "clusterName: east\ndns:\n  enabled: true\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain":          plain,
		"BOM and CRLF":   "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":         utf16,
		"True":           strings.Replace(plain, "true", "True", 1),
		"two documents":  "---\n" + strings.Replace(plain, "dns", "---\ndns", 1),
		"one 4 KiB line": (`{"clusterName": "east", "dns": {"enabled": true}}` + strings.Repeat(" ", 4096))[:4096],
	} {
		got, err := ReadValues(strings.NewReader(text))
		if diff := cmp.Diff(Values{"clusterName": "east", "dns": Values{"enabled": true}}, got); err != nil || diff != "" {
			t.Errorf("%s: error %v, (-want +got):\n%s", name, err, diff)
		}
	}
	if _, err := ReadValues(strings.NewReader(strings.Repeat("#", maxValuesBytes+1))); err == nil {
		t.Error("read a file over the limit")
	}
}

func TestOverridesReplacePreviousValues(t *testing.T) {
	got, err := Overrides{
		Files:     []Values{{"logLevel": "warn", "replicaCount": 3}, {"logLevel": "error"}},
		Set:       []string{"replicaCount=4,peers.west=null", "tolerations[0].key=new"},
		SetString: []string{"podLabels.ring=1"},
	}.ApplyTo(Values{
		"clusterName": "east", "logLevel": "debug", "peers": Values{"west": Values{}, "north": Values{}},
		"tolerations": []any{Values{"key": "old", "effect": "NoSchedule"}, Values{"key": "older"}},
	})
	want := Values{
		"clusterName": "east", "logLevel": "error", "replicaCount": int64(4), "peers": Values{"north": Values{}},
		"tolerations": []any{Values{"key": "new"}}, "podLabels": Values{"ring": "1"},
	}
	if diff := cmp.Diff(want, dropUnneededNulls(got, nil)); err != nil || diff != "" {
		t.Errorf("error %v, (-want +got):\n%s", err, diff)
	}
}

func TestParseImage(t *testing.T) {
	sha256, sha512 := "sha256:"+strings.Repeat("0", 64), "sha512:"+strings.Repeat("a", 128)
	for image, want := range map[string]struct{ repository, tag, digest string }{
		"patchbay":                           {"patchbay", "latest", ""},
		"patchbay:5000":                      {"patchbay", "5000", ""},
		"team/patchbay:v0.1.0-RC_1":          {"team/patchbay", "v0.1.0-RC_1", ""},
		"my_team/patch__bay--x":              {"my_team/patch__bay--x", "latest", ""},
		"localhost/patchbay:1.10":            {"localhost/patchbay", "1.10", ""},
		"registry.example:5000/a/b/patchbay": {"registry.example:5000/a/b/patchbay", "latest", ""},
		"Registry.Example/patchbay:v1":       {"Registry.Example/patchbay", "v1", ""},
		"192.0.2.1:5000/patchbay:v1":         {"192.0.2.1:5000/patchbay", "v1", ""},
		"[fd00::1]:5000/patchbay:v1":         {"[fd00::1]:5000/patchbay", "v1", ""},
		"registry.example/a@" + sha256:       {"registry.example/a", "", sha256},
		"registry.example/a:v1@" + sha256:    {"registry.example/a", "v1", sha256},
		"registry.example:5000/a@" + sha512:  {"registry.example:5000/a", "", sha512},
	} {
		got, err := parseImage(image)
		diff := cmp.Diff(Values{"repository": want.repository, "tag": want.tag, "digest": want.digest}, got)
		if err != nil || diff != "" {
			t.Errorf("%s: error %v, (-want +got):\n%s", image, err, diff)
		}
	}
}

func TestParseImageRejects(t *testing.T) {
	for _, image := range []string{
		"", "Patchbay", "patchbay:", "patchbay:v1 ", "https://registry.example/patchbay", "patchbay@sha256:ab",
		"registry.example//patchbay", "registry.example/patchbay/", "patchbay@sha256:" + strings.Repeat("0", 32),
	} {
		if got, err := parseImage(image); err == nil || !strings.Contains(err.Error(), "is not an image reference") {
			t.Errorf("%q gives %v and error %v", image, got, err)
		}
	}
}

func FuzzParseImage(f *testing.F) {
	f.Add("registry.example:5000/a/patchbay:v1@sha256:" + strings.Repeat("0", 64))
	f.Add("https://registry.example/patchbay")
	f.Fuzz(func(t *testing.T, reference string) {
		image, err := parseImage(reference)
		if err != nil {
			return
		}
		joined := strings.TrimSuffix(image["repository"].(string)+":"+image["tag"].(string), ":")
		joined = strings.TrimSuffix(joined+"@"+image["digest"].(string), "@")
		if joined != reference && joined != reference+":latest" || strings.ContainsAny(joined, " \n\"") ||
			strings.Contains(joined, "://") {
			t.Errorf("%q became %q", reference, joined)
		}
	})
}
