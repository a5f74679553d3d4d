package inspect

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/internal/feature/lattice/latticetest"
	"patchbay.dev/patchbay/internal/kube/metrics"
	"patchbay.dev/patchbay/internal/setup/install"
	"patchbay.dev/patchbay/test/harness"
)

// renderChartObject returns one of the chart's objects, with every monitoring option enabled.
func renderChartObject[T any](t *testing.T, kind, name string) (typed T) {
	t.Helper()
	on := map[string]any{"enabled": true, "labels": map[string]any{"release": "prometheus"}}
	objects, err := install.Render(t.Context(), install.Values{
		"clusterName": "east", "image": map[string]any{"repository": "registry.test/patchbay"}, "gateway": map[string]any{"enabled": true},
		"metrics": map[string]any{"serviceMonitor": on, "prometheusRule": on, "dashboard": on},
	})
	harness.Must(t, err)
	for _, object := range objects {
		if object.GetKind() == kind && object.GetName() == name {
			if kind != "Service" && object.GetLabels()["release"] != "prometheus" {
				t.Errorf("%s %s lacks the label that its values give", kind, name)
			}
			data, err := yaml.Marshal(object)
			harness.Must(t, err)
			harness.Must(t, yaml.Unmarshal(data, &typed))
			return typed
		}
	}
	t.Fatalf("the chart has no %s %s", kind, name)
	return typed
}

func TestServiceMonitorFindsTheMetricsServices(t *testing.T) {
	t.Parallel()
	monitor := renderChartObject[struct {
		Spec struct {
			Selector  metav1.LabelSelector
			Endpoints []struct{ Port string }
		}
	}](t, "ServiceMonitor", "patchbay").Spec
	selector, err := metav1.LabelSelectorAsSelector(&monitor.Selector)
	harness.Must(t, err)
	for name, want := range map[string]bool{"patchbay-metrics": true, "patchbay-gateway-replicas": true, "patchbay-gateway": false} {
		service := renderChartObject[corev1.Service](t, "Service", name)
		hasPort := slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Name == monitor.Endpoints[0].Port })
		if scraped := hasPort && !selector.Empty() && selector.Matches(labels.Set(service.Labels)); scraped != want {
			t.Errorf("Service %s is scraped: %t, by %+v", name, scraped, monitor)
		}
	}
}

// monitoringQueries returns every PromQL expression in the alerts and the dashboard. Each is followed by the templates
// that use its labels.
func monitoringQueries(t *testing.T) (all [][]string) {
	t.Helper()
	rules := renderChartObject[struct {
		Spec struct {
			Groups []struct {
				Rules []struct {
					Expr        string
					Annotations struct{ Summary, Description string }
				}
			}
		}
	}](t, "PrometheusRule", "patchbay")
	for _, rule := range rules.Spec.Groups[0].Rules {
		all = append(all, []string{rule.Expr, rule.Annotations.Summary, rule.Annotations.Description})
	}
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	config := renderChartObject[corev1.ConfigMap](t, "ConfigMap", "patchbay-dashboard")
	harness.Must(t, json.Unmarshal([]byte(config.Data["patchbay.json"]), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			all = append(all, []string{target.Expr, target.LegendFormat})
		}
	}
	return all
}

var (
	quotedPattern        = regexp.MustCompile(`"[^"]*"`)
	labelListPattern     = regexp.MustCompile(`\{[^}]*\}|(?:by|without) \([^)]*\)`)
	nonIdentifierPattern = regexp.MustCompile(`"[^"]*"|\[[^]]*\]|\b(?:by|without)\b|\w+ *\(|\$labels\.|\$value`)
	identifierPattern    = regexp.MustCompile(`[a-zA-Z_]\w*`)
)

// identifiers returns the metric and label names in a piece of PromQL.
func identifiers(text string) []string {
	return identifierPattern.FindAllString(nonIdentifierPattern.ReplaceAllString(text, " "), -1)
}

// startLatticeController runs a controller with Lattice enabled, against the local stand-in for AWS. It gets a cluster
// of its own, because other tests need Lattice to be off. Its search for orphaned target groups makes the first request.
func startLatticeController(t *testing.T) *harness.Controller {
	t.Helper()
	aws := latticetest.Start(t)
	c := harness.Start(t, "lattice").Cluster("lattice")
	c.Install(t, "lattice.enabled=true")
	return c.StartControllerWith(t, sandbox.ControllerOptions{Env: aws.Env()})
}

func TestMonitoringUsesRealMetrics(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	web := share(t, east, ns, "web", "10.1.0.1")
	awaitExplanation(t, "web --context=west -n "+ns, "", "east: 1 ready")
	east.Add(t, harness.Slice(web, "b", "10.1.0.2"))

	latticeController := startLatticeController(t)

	// served has the labels of each metric that a running controller serves.
	var served map[string][]string
	harness.Eventually(t, func() error {
		body, err := fetch(t, westMetrics)
		if err != nil {
			return err
		}
		withLattice, err := latticeController.Metrics()
		if err != nil {
			return err
		}
		served = map[string][]string{}
		for line := range strings.Lines(body + string(withLattice)) {
			if series, _, _ := strings.Cut(quotedPattern.ReplaceAllString(line, ""), " "); series != "#" {
				served[identifiers(series)[0]] = identifiers(series)[1:]
			}
		}
		for _, metric := range metrics.All {
			// The gateway's own tests see those served.
			if strings.HasPrefix(metric.Name, "patchbay_gateway_") {
				served[metric.Name] = metric.Labels
			} else if served[metric.Name] == nil && served[metric.Name+"_bucket"] == nil {
				return errors.New(metric.Name + " is not served")
			}
		}
		if strings.Contains(body, ns) {
			t.Fatalf("a metric has a label for a Service's namespace:\n%s", body)
		}
		return nil
	})

	var used []string
	for _, query := range monitoringQueries(t) {
		allowed := []string{"job", "instance", "pod"} // Prometheus adds these
		for _, metric := range identifiers(labelListPattern.ReplaceAllString(query[0], " ")) {
			has, ok := served[metric]
			if !ok {
				t.Errorf("%s: no metric is named %s", query[0], metric)
			}
			allowed, used = append(allowed, has...), append(used, strings.TrimSuffix(metric, "_bucket"))
		}
		for _, list := range labelListPattern.FindAllString(strings.Join(query, " "), -1) {
			for _, label := range identifiers(strings.Replace(list, "(", ",", 1)) {
				if !slices.Contains(allowed, label) {
					t.Errorf("%s: its metrics have no label %s", query[0], label)
				}
			}
		}
	}
	for _, metric := range metrics.All {
		if !slices.Contains(used, metric.Name) {
			t.Errorf("neither an alert nor the dashboard shows %s", metric.Name)
		}
	}
}
