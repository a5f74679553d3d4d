// Package clusterset_test tests exports, global Services and federations on
// three control planes. West has IPv4 alone; east and north are dual-stack,
// north with IPv6 first.
package clusterset_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/test/harness"
)

var (
	env               *harness.Env
	east, west, north *harness.Cluster
	controllers       = map[*harness.Cluster]*harness.Controller{}
	// eastProxy is the proxy through which the other clusters reach east.
	eastProxy *harness.FaultProxy
	dns       *dnsServer
)

func TestMain(m *testing.M) {
	harness.Main(m, func(t harness.T) {
		env = harness.StartWith(t,
			sandbox.Options{Name: "east", Families: sandbox.DualStack},
			sandbox.Options{Name: "west"},
			sandbox.Options{Name: "north", Families: sandbox.DualStackIPv6First})
		east, west, north = env.Cluster("east"), env.Cluster("west"), env.Cluster("north")
		dns = startDNS(t)
		for _, c := range env.Clusters {
			c.Install(t)
			controllers[c] = c.StartController(t, "--dns-server", dns.address)
		}
		eastProxy = east.FaultProxy(t)
		env.Join(t, "east", "west", "north", "--address", "east="+eastProxy.URL)
	})
}

// service builds an IPv4 Service, even in a cluster whose primary family is IPv6.
func service(namespace, name string) *corev1.Service {
	s := harness.Service(namespace, name)
	s.Spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	return s
}

// annotated sets annotations, given as key, value, key, value.
func annotated[P client.Object](object P, pairs ...string) P {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	for i := 0; i < len(pairs); i += 2 {
		annotations[pairs[i]] = pairs[i+1]
	}
	object.SetAnnotations(annotations)
	return object
}

// globalService builds a global Service, with more annotations as for annotated.
func globalService(namespace, name string, pairs ...string) *corev1.Service {
	return annotated(service(namespace, name), append([]string{v1alpha1.AnnotationGlobal, "true"}, pairs...)...)
}

// backend is a Service in one cluster, with one EndpointSlice and optionally a ServiceExport.
type backend struct {
	*harness.Cluster
	service *corev1.Service
	slice   *discoveryv1.EndpointSlice
	export  *mcs.ServiceExport
}

// serve creates a Service, and an EndpointSlice with these ready addresses.
func serve(t *testing.T, c *harness.Cluster, s *corev1.Service, addresses ...string) *backend {
	t.Helper()
	b := &backend{Cluster: c, service: s, slice: harness.Slice(s, "own", addresses...)}
	c.Add(t, b.service, b.slice)
	return b
}

// exported creates the backend's ServiceExport.
func (b *backend) exported(t *testing.T, annotations ...string) *backend {
	t.Helper()
	b.export = annotated(harness.Export(b.service.Namespace, b.service.Name), annotations...)
	b.Add(t, b.export)
	return b
}

// scale replaces the backend's endpoints.
func (b *backend) scale(t *testing.T, addresses ...string) {
	t.Helper()
	b.Edit(t, b.slice, func() { b.slice.Endpoints = harness.Endpoints(addresses...) })
}

// annotate sets annotations on the ServiceExport, or on the Service if it is not exported.
func (b *backend) annotate(t *testing.T, pairs ...string) {
	t.Helper()
	var object client.Object = b.service
	if b.export != nil {
		object = b.export
	}
	b.Edit(t, object, func() { annotated(object, pairs...) })
}

// exportHasCondition checks a condition of the ServiceExport.
func (b *backend) exportHasCondition(conditionType string, status metav1.ConditionStatus, reason string) func() error {
	return func() error {
		if err := b.Reload(b.export); err != nil {
			return err
		}
		return hasCondition(b.export.Status.Conditions, conditionType, status, reason)
	}
}

// exportSays checks that a condition of the ServiceExport has some text in its message.
func (b *backend) exportSays(conditionType, text string) func() error {
	return all(b.Has(b.export), func() error { return conditionSays(b.export.Status.Conditions, conditionType, text) })
}

func importSays(c *harness.Cluster, namespace, name, conditionType, text string) func() error {
	object := importOf(namespace, name)
	return all(c.Has(object), func() error { return conditionSays(object.Status.Conditions, conditionType, text) })
}

func federationSays(c *harness.Cluster, conditionType, text string) func() error {
	object := &v1alpha1.Federation{ObjectMeta: harness.Meta("", v1alpha1.DefaultFederation)}
	return all(c.Has(object), func() error { return conditionSays(object.Status.Conditions, conditionType, text) })
}

func federationHasCondition(c *harness.Cluster, conditionType string, status metav1.ConditionStatus, reason string) func() error {
	object := &v1alpha1.Federation{ObjectMeta: harness.Meta("", v1alpha1.DefaultFederation)}
	return all(c.Has(object), func() error { return hasCondition(object.Status.Conditions, conditionType, status, reason) })
}

// conditionSays checks for some text in a condition's message or, if text is empty, that there is no such condition.
func conditionSays(conditions []metav1.Condition, conditionType, text string) error {
	if c := meta.FindStatusCondition(conditions, conditionType); (c == nil) != (text == "") || c != nil && !strings.Contains(c.Message, text) {
		return fmt.Errorf("want %s to say %q, have %+v", conditionType, text, conditions)
	}
	return nil
}

func hasCondition(conditions []metav1.Condition, conditionType string, status metav1.ConditionStatus, reason string) error {
	if c := meta.FindStatusCondition(conditions, conditionType); c == nil || c.Status != status || c.Reason != reason {
		return fmt.Errorf("want %s=%s (%s), have %+v", conditionType, status, reason, conditions)
	}
	return nil
}

func importOf(namespace, name string) *mcs.ServiceImport {
	return &mcs.ServiceImport{ObjectMeta: harness.Meta(namespace, name)}
}

func serviceOf(namespace, name string) *corev1.Service {
	return &corev1.Service{ObjectMeta: harness.Meta(namespace, name)}
}

func peerNamed(name string) *v1alpha1.Peer { return &v1alpha1.Peer{ObjectMeta: harness.Meta("", name)} }

func peerHasCondition(
	c *harness.Cluster, name, conditionType string, status metav1.ConditionStatus, reason string,
) func() error {
	return func() error {
		p := peerNamed(name)
		if err := c.Reload(p); err != nil {
			return err
		}
		return hasCondition(p.Status.Conditions, conditionType, status, reason)
	}
}

// waitForImport waits for an import to be ready, and returns it.
func waitForImport(t *testing.T, c *harness.Cluster, namespace, name string) *mcs.ServiceImport {
	t.Helper()
	object := importOf(namespace, name)
	harness.Eventually(t, all(
		c.Has(object),
		func() error { return hasCondition(object.Status.Conditions, "Ready", "True", "Ready") }))
	return object
}

func listSlices(c *harness.Cluster, namespace, label, value string) ([]discoveryv1.EndpointSlice, error) {
	var list discoveryv1.EndpointSliceList
	err := c.List(context.Background(), &list, client.InNamespace(namespace), client.MatchingLabels{label: value})
	return list.Items, err
}

// imports checks an import's ready addresses. Write them as "ADDRESS:NAME=NUMBER" to check ports too.
// With no addresses, it checks that the import exists and has no ready endpoint.
func imports(c *harness.Cluster, namespace, name string, want ...string) func() error {
	addresses := hasEndpoints(c, namespace, mcs.LabelServiceName, name, want)
	if len(want) == 0 {
		return all(c.Has(importOf(namespace, name)), addresses)
	}
	return addresses
}

// hasEndpoints checks the ready addresses in the EndpointSlices whose label has the value name.
func hasEndpoints(c *harness.Cluster, namespace, label, name string, want []string) func() error {
	withPorts := slices.ContainsFunc(want, func(s string) bool { return strings.Contains(s, "=") })
	return func() error {
		list, err := listSlices(c, namespace, label, name)
		var have []string
		for _, slice := range list {
			for _, endpoint := range slice.Endpoints {
				if !model.Ready(endpoint) {
					continue
				}
				if !withPorts {
					have = append(have, endpoint.Addresses...)
					continue
				}
				for _, port := range slice.Ports {
					have = append(have, fmt.Sprintf("%s:%s=%d", endpoint.Addresses[0], *port.Name, *port.Port))
				}
			}
		}
		slices.Sort(have)
		if err == nil && !slices.Equal(have, slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("%s: %s/%s has the endpoints %v, want %v", c.Name, namespace, name, have, want)
		}
		return err
	}
}

// hasEvent checks that an object has an Event with this reason.
func hasEvent(c *harness.Cluster, object client.Object, reason string) func() error {
	return func() error {
		var events corev1.EventList
		err := c.List(context.Background(), &events,
			client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "reason": reason})
		if err == nil && len(events.Items) == 0 {
			return fmt.Errorf("%s has no %s event", object.GetName(), reason)
		}
		return err
	}
}

// all combines checks. It runs them in order, and stops at the first error.
func all(checks ...func() error) func() error {
	return func() error {
		for _, check := range checks {
			if err := check(); err != nil {
				return err
			}
		}
		return nil
	}
}

// equals checks a value. It reads the value each time, so put it after a check that reloads the object.
func equals[T any](what string, have func() T, want T) func() error {
	return func() error {
		if got := have(); fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("%s is %v, want %v", what, got, want)
		}
		return nil
	}
}

// unchanged returns a check that an object still has the resourceVersion that it has now.
func unchanged(t *testing.T, c *harness.Cluster, object client.Object) func() error {
	t.Helper()
	harness.Must(t, c.Reload(object))
	version := object.GetResourceVersion()
	return all(c.Has(object), equals(object.GetName()+"'s version", object.GetResourceVersion, version))
}
