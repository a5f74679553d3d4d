package install

import (
	"bytes"
	"fmt"
	"io"

	"github.com/distribution/reference"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
)

// maxValuesBytes keeps the values well below the size limit of the Secret that stores them.
const maxValuesBytes = 512 << 10

// Values are chart values, as Helm holds them.
type Values = map[string]any

// Overrides are the changes that one install makes to the values. Later fields take precedence.
type Overrides struct {
	Files     []Values
	Set       []string
	SetString []string
	// ClusterName and Image keep their previous values if they are empty.
	ClusterName  string
	Image        string
	NoController bool
}

// ReadValues parses a values file, in UTF-8 or, as PowerShell writes it, UTF-16.
func ReadValues(file io.Reader) (Values, error) {
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(text, maxValuesBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxValuesBytes {
		return nil, fmt.Errorf("larger than the limit of %d KiB", maxValuesBytes>>10)
	}
	// Append a newline, because Helm's reader drops an unterminated last line that fills its buffer exactly.
	return loader.LoadValues(bytes.NewReader(append(data, '\n')))
}

// ApplyTo returns values with the overrides merged in. It may modify its argument.
func (o Overrides) ApplyTo(values Values) (Values, error) {
	values = loader.MergeMaps(values, nil)
	for _, file := range o.Files {
		values = loader.MergeMaps(values, file)
	}
	// Parse --set into a separate map and then merge it, so that a list replaces the previous list, as in Helm.
	set := Values{}
	for _, setting := range o.Set {
		if err := strvals.ParseInto(setting, set); err != nil {
			return nil, fmt.Errorf("--set: %w", err)
		}
	}
	for _, setting := range o.SetString {
		if err := strvals.ParseIntoString(setting, set); err != nil {
			return nil, fmt.Errorf("--set-string: %w", err)
		}
	}
	values = loader.MergeMaps(values, set)
	if o.ClusterName != "" {
		values["clusterName"] = o.ClusterName
	}
	if o.Image != "" {
		image, err := parseImage(o.Image)
		if err != nil {
			return nil, err
		}
		values = loader.MergeMaps(values, Values{"image": image, "controller": Values{"enabled": true}})
	}
	if o.NoController {
		values = loader.MergeMaps(values, Values{"controller": Values{"enabled": false}})
	}
	return values, nil
}

// parseImage splits an image reference into the chart's values. It adds no default registry.
func parseImage(image string) (Values, error) {
	parsed, err := reference.Parse(image)
	named, ok := parsed.(reference.Named)
	if err != nil || !ok {
		return nil, fmt.Errorf("--image %q is not an image reference such as registry.example.com/patchbay:v0.1.0", image)
	}
	var tag, digest string
	if tagged, ok := parsed.(reference.Tagged); ok {
		tag = tagged.Tag()
	}
	if digested, ok := parsed.(reference.Digested); ok {
		digest = digested.Digest().String()
	}
	if tag == "" && digest == "" {
		tag = "latest"
	}
	return Values{"repository": named.Name(), "tag": tag, "digest": digest}, nil
}

// dropUnneededNulls removes each null that does not override a chart default. Such a null, as in --set
// peers.west=null, only served to remove a value of the previous install.
func dropUnneededNulls(values, defaults Values) Values {
	kept := make(Values, len(values))
	for key, value := range values {
		fallback, hasDefault := defaults[key]
		if table, ok := value.(Values); ok {
			inner, _ := fallback.(Values)
			kept[key] = dropUnneededNulls(table, inner)
		} else if value != nil || hasDefault {
			kept[key] = value
		}
	}
	return kept
}
