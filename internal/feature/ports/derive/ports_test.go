package derive_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/ports/derive"
)

// fataler is what *testing.T and *rapid.T share.
type fataler interface {
	Fatalf(format string, args ...any)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fields is the API server's own code for server-side apply.
var (
	serviceKind = corev1.SchemeGroupVersion.WithKind("Service")
	fields      = must(managedfields.NewDefaultFieldManager(applyconfigurations.NewTypeConverter(scheme.Scheme),
		scheme.Scheme, scheme.Scheme, scheme.Scheme, serviceKind, serviceKind.GroupVersion(), "", nil))
)

// parse reads ports written as NAME=NUMBER[/PROTOCOL].
func parse(spec string) []corev1.ServicePort {
	var list []corev1.ServicePort
	for field := range strings.FieldsSeq(spec) {
		name, rest, _ := strings.Cut(field, "=")
		number, protocol, _ := strings.Cut(rest+"/TCP", "/")
		port := corev1.ServicePort{
			Name: name, Port: int32(must(strconv.Atoi(number))),
			Protocol: corev1.Protocol(strings.TrimSuffix(protocol, "/TCP")),
		}
		port.TargetPort.IntVal = port.Port
		list = append(list, port)
	}
	return list
}

func format(list []corev1.ServicePort) string {
	var words []string
	for _, p := range list {
		words = append(words, strings.TrimSuffix(fmt.Sprintf("%s=%d/%s", p.Name, p.Port, p.Protocol), "/TCP"))
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func newService(spec string) *corev1.Service {
	empty := &corev1.Service{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}, ObjectMeta: metav1.ObjectMeta{Name: "tenant"},
	}
	return update(empty, func(s *corev1.Service) { s.Spec.Type, s.Spec.Ports = corev1.ServiceTypeClusterIP, parse(spec) })
}

// update is a write by the Service's owner.
func update(service *corev1.Service, change func(*corev1.Service)) *corev1.Service {
	next := service.DeepCopy()
	change(next)
	return must(fields.Update(service, next, "owner")).(*corev1.Service)
}

func apply(t fataler, service *corev1.Service, change derive.Change) *corev1.Service {
	manifest := &corev1.Service{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}, Spec: corev1.ServiceSpec{Ports: change.Ports},
	}
	object := &unstructured.Unstructured{Object: must(runtime.DefaultUnstructuredConverter.ToUnstructured(manifest))}
	delete(object.Object, "status")
	if len(change.Ports) == 0 {
		delete(object.Object, "spec")
	}
	next, err := fields.Apply(service.DeepCopy(), object, change.Manager, false)
	if err != nil {
		t.Fatalf("applying %q for %s to %q: %v", format(change.Ports), change.Manager, format(service.Spec.Ports), err)
	}
	return next.(*corev1.Service)
}

// attachment builds a PortAttachment named "a" followed by age. A lower age is older.
func attachment(age int, spec string) *v1alpha1.PortAttachment {
	a := &v1alpha1.PortAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("a", age), CreationTimestamp: metav1.Unix(int64(age), 0)},
	}
	for _, p := range parse(spec) {
		a.Spec.Ports = append(a.Spec.Ports, v1alpha1.AttachedPort{Name: p.Name, Port: p.Port, Protocol: p.Protocol})
	}
	return a
}

// reconcileUntilStable makes the controller's writes until there are none left, and validates the Service after
// each one.
func reconcileUntilStable(
	t fataler, service *corev1.Service, attachments ...*v1alpha1.PortAttachment,
) (*corev1.Service, derive.Result) {
	for range 20 {
		switch result := derive.Ports(service, attachments); {
		case result.NeedsRelease:
			service = service.DeepCopy()
			service.ManagedFields = must(derive.ReleaseTakenPorts(service))
		case len(result.Changes) > 0:
			service = apply(t, service, result.Changes[0])
		default:
			return service, result
		}
		names := map[string]bool{}
		for _, p := range service.Spec.Ports {
			names[p.Name] = true
		}
		if len(names) == 0 || len(names) != len(service.Spec.Ports) || names[""] && len(names) > 1 {
			t.Fatalf("the API server would refuse the ports %q", format(service.Spec.Ports))
		}
	}
	t.Fatalf("still writing, at %q", format(service.Spec.Ports))
	return nil, derive.Result{}
}

func problemsOf(result derive.Result) string {
	var words []string
	for _, outcome := range result.Outcomes {
		for _, problem := range outcome.Problems {
			words = append(words, outcome.Attachment.Name+":"+problem.Reason)
		}
	}
	return strings.Join(words, " ")
}

func TestDerive(t *testing.T) {
	// Each step lists the attachments by age, with "-" for one that is absent. The last step is checked.
	type steps = [][]string
	for name, c := range map[string]struct {
		own             string
		steps           steps
		ports, problems string
	}{
		"two share":               {"api=1", steps{{"a=2", "b=3 c=3/UDP"}}, "a=2 api=1 b=3 c=3/UDP", ""},
		"changed by name":         {"api=1", steps{{"a=2 b=3 c=4"}, {"c=2 a=4"}}, "a=4 api=1 c=2", ""},
		"one goes":                {"api=1", steps{{"a=2", "b=3"}, {"-", "b=3"}}, "api=1 b=3", ""},
		"lone unnamed port":       {"=1", steps{{"a=2"}}, "=1", "a0:UnnamedPort"},
		"owner's name":            {"api=1", steps{{"api=2 b=3"}}, "api=1 b=3", "a0:PortNameClash"},
		"owner's very port":       {"api=1", steps{{"api=1"}, {"-"}}, "api=1", ""},
		"number, other protocol":  {"api=1", steps{{"a=1/UDP"}}, "api=1", "a0:PortNumberClash"},
		"older wins":              {"api=1", steps{{"a=2", "a=3", "c=2/UDP"}}, "a=2 api=1", "a1:PortNameClash a2:PortNumberClash"},
		"older wins late":         {"api=1", steps{{"a=2", "b=3"}, {"a=3", "b=3"}}, "a=3 api=1", "a1:PortNumberClash"},
		"two swap":                {"api=1", steps{{"a=2", "b=3"}, {"a=3", "b=2"}}, "a=3 api=1 b=2", ""},
		"bad change keeps a port": {"api=1", steps{{"a=2"}, {"a=1"}}, "a=2 api=1", "a0:PortNumberClash"},
	} {
		t.Run(name, func(t *testing.T) {
			service, result := newService(c.own), derive.Result{}
			for _, step := range c.steps {
				var attachments []*v1alpha1.PortAttachment
				for age, spec := range step {
					if spec != "-" {
						attachments = append(attachments, attachment(age, spec))
					}
				}
				service, result = reconcileUntilStable(t, service, attachments...)
			}
			if got := format(service.Spec.Ports); got != c.ports || problemsOf(result) != c.problems {
				t.Errorf("got %q with %q, want %q with %q", got, problemsOf(result), c.ports, c.problems)
			}
		})
	}
}

func TestAttachedOneWinsWithinASecond(t *testing.T) {
	first, second := attachment(1, "first=2"), attachment(0, "second=2")
	second.CreationTimestamp = first.CreationTimestamp
	service, _ := reconcileUntilStable(t, newService("api=1"), first)
	service, _ = reconcileUntilStable(t, service, first, second)
	if format(service.Spec.Ports) != "api=1 first=2" {
		t.Errorf("ports are %q", format(service.Spec.Ports))
	}
}

func TestNodePort(t *testing.T) {
	for _, c := range []struct {
		serviceType corev1.ServiceType
		follows     bool
		asked, want int32
	}{
		{corev1.ServiceTypeNodePort, true, 0, 8132},
		{corev1.ServiceTypeNodePort, false, 30001, 30001},
		{corev1.ServiceTypeLoadBalancer, true, 0, 0},
		{corev1.ServiceTypeLoadBalancer, false, 30001, 30001},
		{corev1.ServiceTypeClusterIP, true, 0, 0},
		{corev1.ServiceTypeClusterIP, false, 30001, 0},
	} {
		service, a := newService("api=1"), attachment(0, "a=8132")
		service.Spec.Type, a.Spec.NodePortFollowsPort, a.Spec.Ports[0].NodePort = c.serviceType, c.follows, c.asked
		if got := derive.Ports(service, []*v1alpha1.PortAttachment{a}).Changes[0].Ports[0].NodePort; got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

// Services store these names.
func TestManager(t *testing.T) {
	if got := derive.FieldManager("konnectivity"); got != "patchbay.dev/attachment/konnectivity" {
		t.Errorf("got %q", got)
	}
	long := strings.Repeat("a", 252)
	if a, b := derive.FieldManager(long+"a"), derive.FieldManager(long+"b"); a == b || len(a) > 128 {
		t.Errorf("long names give %q and %q", a, b)
	}
}
