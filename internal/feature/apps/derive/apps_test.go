package derive_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/apps/derive"
	"patchbay.dev/patchbay/internal/model/owned"
)

// rev builds a revision of the app shop, named "r" followed by age. A lower age is older. spec lists its container
// ports, each as [NAME=]NUMBER[/PROTOCOL], optionally followed by "|" and its ports annotation.
func rev(age int, spec string) derive.Workload {
	d := appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: fmt.Sprint("r", age), CreationTimestamp: metav1.Unix(int64(age), 0),
		Labels: map[string]string{v1alpha1.LabelApp: "shop"}, Annotations: map[string]string{},
	}}
	d.Spec.Template.Labels = maps.Clone(d.Labels)
	declared, annotation, annotated := strings.Cut(spec, "|")
	if annotated {
		d.Annotations[v1alpha1.AnnotationPorts] = annotation
	}
	for field := range strings.FieldsSeq(declared) {
		name, rest, named := strings.Cut(field, "=")
		if !named {
			name, rest = "", field
		}
		digits, protocol, _ := strings.Cut(rest, "/")
		number, _ := strconv.Atoi(digits)
		d.Spec.Template.Spec.Containers = append(d.Spec.Template.Spec.Containers, corev1.Container{
			Ports: []corev1.ContainerPort{{Name: name, ContainerPort: int32(number), Protocol: corev1.Protocol(protocol)}},
		})
	}
	return derive.Workloads([]appsv1.Deployment{d}, nil, nil)[0]
}

func versioned(w derive.Workload, version string) derive.Workload {
	w.GetLabels()[v1alpha1.LabelVersion], w.Template.Labels[v1alpha1.LabelVersion] = version, version
	return w
}

func deriveFrom(services []*corev1.Service, workloads ...derive.Workload) derive.Result {
	return derive.Services(derive.Input{Namespace: "ns", App: "shop", Workloads: workloads, Services: services})
}

// portsOf gives each port as NAME=PORT:TARGET, with /PROTOCOL unless that is TCP.
func portsOf(service *corev1.Service) string {
	var ports []string
	for _, p := range service.Spec.Ports {
		ports = append(ports,
			strings.TrimSuffix(fmt.Sprintf("%s=%d:%s/%s", p.Name, p.Port, p.TargetPort.String(), p.Protocol), "/TCP"))
	}
	return strings.Join(ports, " ")
}

func problemsOf(r derive.Result) string {
	var problems []string
	for _, p := range r.Problems {
		problems = append(problems, p.Workload.GetName()+":"+p.Reason)
	}
	return strings.Join(problems, " ")
}

func TestPorts(t *testing.T) {
	// Each step lists the revisions by age, with "-" for one that is absent. The last step is checked.
	type steps = [][]string
	for name, c := range map[string]struct {
		steps           steps
		ports, problems string
	}{
		"none":              {steps{{""}}, "default=80:80", ""},
		"default gives way": {steps{{""}, {"", "default=8080"}}, "default=8080:default", ""},
		"union by name": {
			steps{{"web=80 53/UDP", "9090 admin=81 web=80"}},
			"admin=81:admin tcp-9090=9090:declared-only udp-53=53:declared-only/UDP web=80:web", "",
		},
		"one number on two protocols": {steps{{"53 53/UDP 53/SCTP"}}, "sctp-53=53:53/SCTP tcp-53=53:53 udp-53=53:53/UDP", ""},
		"declared twice":              {steps{{"8080 http=8080 8080"}}, "http=8080:http", ""},

		"one name on two numbers":    {steps{{"http=8080", "http=9090"}}, "http=8080:http", ""},
		"stays when the oldest goes": {steps{{"http=8080", "http=9090"}, {"-", "http=9090"}}, "http=8080:http", ""},
		"stays when edited in place": {steps{{"http=8080"}, {"http=9090"}}, "http=8080:http", ""},
		"stays when an older joins":  {steps{{"-", "http=9090"}, {"http=8080", "http=9090"}}, "http=9090:http", ""},
		"is not handed to another": {
			steps{{"http=8080", "admin=8080", "http=9090"}, {"-", "admin=8080", "http=9090"}}, "http=8080:http",
			"r1:PortClash",
		},
		"outlives the one that chose": {steps{{"http=8080|80:http", "http=9090"}, {"-", "http=9090"}}, "http=80:http", ""},
		"moves by annotation":         {steps{{"http=8080"}, {"http=8080|80:http"}}, "http=80:http", ""},
		"moves back without it":       {steps{{"http=8080|80:http"}, {"http=8080"}}, "http=8080:http", ""},
		"stays while another chooses": {
			steps{{"http=8080|80:http", "http=9090|80:http"}, {"http=8080", "http=9090|80:http"}}, "http=80:http", "",
		},
		"moves when the last stops": {
			steps{{"http=1|80:http", "http=2|80:http"}, {"http=1", "http=2|80:http"}, {"http=1", "http=2"}},
			"http=1:http", "",
		},

		"number clash":             {steps{{"http=8080", "web=8080"}}, "http=8080:http", "r1:PortClash"},
		"named and unnamed":        {steps{{"8080", "http=8080"}}, "tcp-8080=8080:8080", "r1:PortClash"},
		"protocol clash":           {steps{{"dns=53/UDP", "dns=53"}}, "dns=53:dns/UDP", "r1:PortClash"},
		"name like an unnamed one": {steps{{"tcp-80=8080", "80"}}, "tcp-80=8080:tcp-80", "r1:PortClash"},
		"two chosen numbers":       {steps{{"http=1|80:http", "http=1|81:http"}}, "http=80:http", "r1:PortClash"},
		"younger cannot move it":   {steps{{"http=8080", "http=8080|80:http"}}, "http=8080:http", "r1:PortClash"},
		"two unnamed targets":      {steps{{"|80:8080", "|80:9090"}}, "tcp-80=80:declared-only", "r1:PortClash"},
		"loser takes over":         {steps{{"http=8080", "web=8080"}, {"-", "web=8080"}}, "web=8080:web", ""},

		"annotation": {
			steps{{"http=8080 debug=6060|80:http, 9090, 53/udp"}}, "http=80:http tcp-9090=9090:9090 udp-53=53:53/UDP", "",
		},
		"as people type it": {
			steps{{"http=8080|\ufeff 80 : HTTP / Tcp ,\r\n053/UDP,\r\n80:http,"}}, "http=80:http udp-53=53:53/UDP", "",
		},
		"blank annotation":          {steps{{"http=8080| "}}, "http=8080:http", ""},
		"number finds the name":     {steps{{"http=8080|80:8080", "http=9090|80:9090"}}, "http=80:http", ""},
		"name finds the protocol":   {steps{{"dns=5353/UDP|53:dns"}}, "dns=53:dns/UDP", ""},
		"one target on two numbers": {steps{{"http=8080|80:http, 8080:http"}}, "http=80:http tcp-8080=8080:http", ""},
		"mistake keeps the ports": {
			steps{{"http=8080 debug=1|80:http"}, {"http=8080 debug=1|80;http"}}, "http=80:http", "r0:InvalidPorts",
		},
		"mistake holds up no other": {
			steps{{"http=8080|80:http"}, {"http=8080|80:htp", "new=1"}}, "http=80:http new=1:new", "r0:InvalidPorts",
		},
		"mistake from the start": {steps{{"http=8080|0"}}, "http=8080:http", "r0:InvalidPorts"},
	} {
		t.Run(name, func(t *testing.T) {
			var result derive.Result
			for _, step := range c.steps {
				var workloads []derive.Workload
				for age, spec := range step {
					if spec != "-" {
						workloads = append(workloads, rev(age, spec))
					}
				}
				result = deriveFrom(result.Services, workloads...)
			}
			if got := portsOf(result.Services[0]); got != c.ports {
				t.Errorf("ports are %q, want %q", got, c.ports)
			}
			if got := problemsOf(result); got != c.problems {
				t.Errorf("problems are %q, want %q: %v", got, c.problems, result.Problems)
			}
		})
	}
}

func TestMistakesInTheAnnotationAreNamed(t *testing.T) {
	for annotation, want := range map[string]string{
		"http":        `"http" is not a number`,
		"65536":       `"65536" is not a number from 1 to 65535`,
		"80:0":        `"0" is not a number`,
		"-1":          `"-1" is not a number`,
		"80 443":      `"80 443" is not a number`,
		"80:":         "target after the colon is missing",
		"80/icmp":     "not tcp, udp or sctp",
		"80:web":      `no container has a port named "web"`,
		"80:http/udp": `no container has a UDP port named "http"`,

		strings.Repeat("1,", derive.MaxPorts+1): "the most is 256",
	} {
		problems := deriveFrom(nil, rev(0, "http=8080|"+annotation)).Problems
		if len(problems) != 1 || !strings.Contains(problems[0].Message, want) {
			t.Errorf("%.20q gives %v, want %q", annotation, problems, want)
		}
	}
}

func TestTooManyPorts(t *testing.T) {
	var spec strings.Builder
	for i := range derive.MaxPorts + 5 {
		fmt.Fprint(&spec, i+1, " ")
	}
	result := deriveFrom(nil, rev(0, spec.String()))
	if got := len(result.Services[0].Spec.Ports); got != derive.MaxPorts || problemsOf(result) != "r0:TooManyPorts" {
		t.Errorf("got %d ports and %q", got, problemsOf(result))
	}
}

func TestMissingServedPortsFallBackToTheSpec(t *testing.T) {
	services := deriveFrom(nil, rev(0, "http=8080")).Services
	delete(services[0].Annotations, v1alpha1.AnnotationServedPorts)
	if got := portsOf(deriveFrom(services, rev(1, "http=9090")).Services[0]); got != "http=8080:http" {
		t.Errorf("ports are %q", got)
	}
}

// Clusters store these names, and clients use them.
func TestServiceName(t *testing.T) {
	for version, want := range map[string]string{
		"": "shop", "v1": "shop-v1", "1-2-0": "shop-1-2-0", "1.2.0": "shop-1-2-0-p6mltyq5f3o",
	} {
		if got := derive.ServiceName("shop", version); got != want {
			t.Errorf("version %q gives %q, want %q", version, got, want)
		}
	}
}

func TestSharingAnnotationsPassToTheAppsServiceOnly(t *testing.T) {
	older, younger := versioned(rev(0, ""), "v1"), rev(1, "")
	older.SetAnnotations(map[string]string{
		v1alpha1.AnnotationGlobal: "true", v1alpha1.AnnotationPrefer: "local,*", v1alpha1.AnnotationMinReady: "2",
		"other": "x",
	})
	younger.SetAnnotations(map[string]string{
		v1alpha1.AnnotationGlobal: "True", v1alpha1.AnnotationPrefer: "local, *", v1alpha1.AnnotationMinReady: "3",
		v1alpha1.AnnotationFederations: "eu", v1alpha1.AnnotationReach: "NodePort",
	})
	result := deriveFrom(nil, younger, older)
	want := map[string]string{v1alpha1.AnnotationOwner: "app/shop", v1alpha1.AnnotationServedPorts: "[]"}
	if diff := cmp.Diff(want, result.Services[1].Annotations); diff != "" {
		t.Errorf("the version's Service:\n%s", diff)
	}
	maps.Copy(want, younger.GetAnnotations())
	maps.Copy(want, older.GetAnnotations())
	delete(want, "other")
	if diff := cmp.Diff(want, result.Services[0].Annotations); diff != "" {
		t.Errorf("the app's Service:\n%s", diff)
	}
	if got := problemsOf(result); got != "r1:AnnotationClash" {
		t.Errorf("problems are %q", got)
	}
}

func TestTakenNames(t *testing.T) {
	for name, c := range map[string]struct {
		owner    *owned.Owner
		headless bool
		global   string
		taken    bool
	}{
		"a user's":                    {nil, false, "true", true},
		"another app's":               {new(derive.Owner("sh")), false, "true", true},
		"a tenant's":                  {&owned.Owner{Role: owned.Host, Name: "t"}, false, "true", true},
		"a delegate, for a local app": {&owned.Owner{Role: owned.Global, Name: "shop"}, false, "false", true},
		"a headless delegate":         {&owned.Owner{Role: owned.Global, Name: "shop"}, true, "true", true},
		"a delegate":                  {&owned.Owner{Role: owned.Global, Name: "shop"}, false, "true", false},
	} {
		have := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}
		if c.owner != nil {
			c.owner.Mark(have)
		}
		if c.headless {
			have.Spec.ClusterIP = corev1.ClusterIPNone
		}
		w := versioned(rev(0, ""), "v1")
		w.GetAnnotations()[v1alpha1.AnnotationGlobal] = c.global
		result := deriveFrom([]*corev1.Service{have}, w)
		wanted := derive.FindService(result.Services, "shop") != nil
		if wanted == c.taken || (problemsOf(result) == "r0:NameTaken") != c.taken {
			t.Errorf("%s: wanted is %t, with problems %q", name, wanted, problemsOf(result))
		}
		if derive.FindService(result.Services, "shop-v1") == nil {
			t.Errorf("%s: the version has no Service", name)
		}
	}
}

func TestVersionSpeltLikeAnothersHashedName(t *testing.T) {
	lookalike := strings.TrimPrefix(derive.ServiceName("shop", "1.2"), "shop-")
	holder := versioned(rev(0, ""), "1.2")
	result := deriveFrom(deriveFrom(nil, holder).Services, holder, versioned(rev(1, ""), lookalike))
	selectsHolder := func(s *corev1.Service) bool { return s.Spec.Selector[v1alpha1.LabelVersion] == "1.2" }
	if !slices.ContainsFunc(result.Services, selectsHolder) || len(result.Services) != 2 || problemsOf(result) != "r1:NameTaken" {
		t.Errorf("got %d Services and %q, want the name to stay with 1.2", len(result.Services), problemsOf(result))
	}
}
