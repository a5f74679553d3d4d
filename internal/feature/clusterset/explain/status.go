package explain

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/inspect"
	"patchbay.dev/patchbay/internal/model"
)

// Lister has a row for each shared Service in each mode.
var Lister = inspect.Lister{
	Key: "services", Columns: []string{"SERVICE", "MODE", "READY", "BY CLUSTER", "+IP", "+PORTS", "+PREFER", "+DNS NAME"}, Rows: rows,
}

// Row is one shared Service in one mode.
type Row struct {
	inspect.Subject
	Mode    v1alpha1.Mode `json:"mode"`
	DNSName string        `json:"dnsName"`
	// IPs are what the name resolves to. A headless Service has none.
	IPs   []string `json:"ips,omitempty"`
	Ports []string `json:"ports,omitempty"`
	// Prefer is the preference in force, if it is not the default.
	Prefer    []string                   `json:"prefer,omitempty"`
	Ready     int                        `json:"ready"`
	Endpoints []inspect.ClusterEndpoints `json:"endpoints"`
}

// Summary implements inspect.Row.
func (r Row) Summary() inspect.Summary {
	var byCluster []string
	for _, e := range r.Endpoints {
		part := fmt.Sprintf("%s=%d/%d", e.Cluster, e.Ready, e.Ready+e.NotReady+e.Withheld)
		if e.Why != "" {
			part += "(" + strings.ToLower(e.Why) + ")"
		}
		byCluster = append(byCluster, part)
	}
	list := func(items []string) string { return strings.Join(items, ",") }
	return inspect.Summary{
		Subject: r.Subject, Feature: inspect.FeatureName(r.Mode), Endpoints: r.Endpoints,
		Cells: []string{string(r.Mode), fmt.Sprint(r.Ready), list(byCluster), list(r.IPs), list(r.Ports), list(r.Prefer), r.DNSName},
	}
}

func rows(ctx context.Context, s *inspect.Snapshot, others []*inspect.Snapshot) (rows []inspect.Row, err error) {
	c := newCluster(s)
	keys, err := c.sharedKeys(ctx)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		views, err := c.serviceViews(ctx, key, others)
		if err != nil {
			return nil, err
		}
		for _, view := range model.Filter(views, (*serviceView).isShared) {
			rows = append(rows, view.row())
		}
	}
	return rows, nil
}

func (v *serviceView) row() Row {
	steps := v.NewSteps()
	v.addSourceSteps(steps)
	v.addImportSteps(steps)
	row := Row{
		Subject: inspect.NewSubject(v.key, inspect.OverallVerdict(steps.List)),
		Mode:    v.mode, DNSName: v.dnsName(), Ready: v.readyEndpoints(), Endpoints: []inspect.ClusterEndpoints{},
	}
	if row.Ready > 0 {
		row.Verdict = row.AsWarning()
	}
	if service := v.clientService(); service != nil {
		row.Ports = inspect.DescribePorts(service.Spec.Ports)
		if !model.Headless(service) {
			row.IPs = service.Spec.ClusterIPs
		}
	} else if v.in.Import != nil && !v.isGlobal() {
		for _, port := range v.in.Import.Spec.Ports {
			asServicePort := []corev1.ServicePort{{Name: port.Name, Port: port.Port, Protocol: port.Protocol}}
			row.Ports = append(row.Ports, inspect.DescribePorts(asServicePort)...)
		}
	}
	if v.route.Preference.From != "" {
		row.Prefer = v.route.Preference.Tiers
	}
	for _, part := range v.route.Clusters {
		row.Endpoints = append(row.Endpoints, inspect.ClusterEndpoints{
			Cluster: part.Cluster, Ready: part.Ready, NotReady: part.NotReady, Withheld: part.Withheld, Why: part.Why,
		})
	}
	return row
}
