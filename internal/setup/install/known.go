package install

import "fmt"

// KnownValues drops the values that this release's chart has no default for, such as those of a later release.
func KnownValues(values Values) (Values, error) {
	chart, err := loadChart()
	if err != nil {
		return nil, fmt.Errorf("loading the chart: %w", err)
	}
	return keepKnown(values, chart.Values), nil
}

func keepKnown(values, defaults Values) Values {
	kept := Values{}
	for key, value := range values {
		fallback, known := defaults[key]
		table, isTable := value.(Values)
		// A table with no defaults takes any key.
		if inner, _ := fallback.(Values); isTable && len(inner) > 0 {
			value = keepKnown(table, inner)
		}
		if known {
			kept[key] = value
		}
	}
	return kept
}
