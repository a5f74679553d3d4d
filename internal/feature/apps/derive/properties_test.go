package derive_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/apps/derive"
)

// TestMain fixes the seed. Flags on the command line are parsed later, and win.
func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.checks", "300") != nil {
		os.Exit(2)
	}
	m.Run()
}

// Use few names and numbers, so that most generated inputs have a conflict.
var (
	containerPort = rapid.StringMatching(`((http|web|tcp-1)=)?[1-3](/UDP)?`)
	entry         = rapid.StringMatching(`[1-4](:(http|web|[1-3]))?(/udp)?`)
)

func drawRevisions(t *rapid.T, annotate bool) []derive.Workload {
	var workloads []derive.Workload
	for _, age := range rapid.SliceOfNDistinct(rapid.IntRange(0, 4), 1, 4, rapid.ID).Draw(t, "ages") {
		spec := strings.Join(rapid.SliceOfN(containerPort, 0, 3).Draw(t, "ports"), " ")
		if annotate && rapid.Bool().Draw(t, "annotated") {
			spec += "|" + strings.Join(rapid.SliceOfN(entry, 1, 3).Draw(t, "entries"), ",")
		}
		workloads = append(workloads,
			versioned(rev(age, spec), rapid.SampledFrom([]string{"", "v1", "1.2", "1-2"}).Draw(t, "version")))
	}
	return workloads
}

// validationErrors lists the reasons for which the API server would reject a Service.
func validationErrors(service *corev1.Service) []string {
	errs := validation.IsDNS1035Label(service.Name)
	if len(service.Spec.Ports) == 0 {
		errs = append(errs, "no ports")
	}
	for i, p := range service.Spec.Ports {
		errs = slices.Concat(errs, validation.IsDNS1123Label(p.Name), validation.IsValidPortNum(int(p.Port)))
		if p.TargetPort.Type == intstr.String {
			errs = append(errs, validation.IsValidPortName(p.TargetPort.StrVal)...)
		} else {
			errs = append(errs, validation.IsValidPortNum(p.TargetPort.IntValue())...)
		}
		if !slices.Contains([]corev1.Protocol{"TCP", "UDP", "SCTP"}, p.Protocol) {
			errs = append(errs, "bad protocol")
		}
		for _, earlier := range service.Spec.Ports[:i] {
			if earlier.Name >= p.Name || earlier.Port == p.Port && earlier.Protocol == p.Protocol {
				errs = append(errs, "repeated or unsorted: "+portsOf(service))
			}
		}
	}
	return errs
}

func TestAnyHistoryGivesValidStableServices(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var services []*corev1.Service
		for range 3 {
			workloads := drawRevisions(t, true)
			result := deriveFrom(services, workloads...)
			for _, service := range result.Services {
				if errs := validationErrors(service); len(errs) > 0 {
					t.Fatalf("%s: %v", service.Name, errs)
				}
			}
			shuffled := deriveFrom(services, rapid.Permutation(workloads).Draw(t, "order")...)
			diff := cmp.Diff(result.Services, shuffled.Services) + cmp.Diff(problemsOf(result), problemsOf(shuffled))
			if diff != "" {
				t.Fatalf("the order of the input matters:\n%s", diff)
			}
			if diff := cmp.Diff(result.Services, deriveFrom(result.Services, workloads...).Services); diff != "" {
				t.Fatalf("a second pass would write:\n%s", diff)
			}
			services = result.Services
		}
	})
}

func protocolOf(p corev1.ContainerPort) corev1.Protocol {
	if p.Protocol == "" {
		return corev1.ProtocolTCP
	}
	return p.Protocol
}

// namesOf returns the names under which a workload declares a container port. An unnamed port has the names of
// any other declarations of its number and protocol.
func namesOf(w derive.Workload, declared corev1.ContainerPort) []string {
	if declared.Name != "" {
		return []string{declared.Name}
	}
	var names []string
	for _, container := range w.Template.Spec.Containers {
		p := container.Ports[0]
		if p.Name != "" && p.ContainerPort == declared.ContainerPort && protocolOf(p) == protocolOf(declared) {
			names = append(names, p.Name)
		}
	}
	return names
}

// servesPort reports whether a Service targets a container port, by name or by number.
func servesPort(service *corev1.Service, w derive.Workload, declared corev1.ContainerPort) bool {
	// A port that only some revisions declare has its number in Patchbay's slices, which come from the annotation.
	restricted := fmt.Sprintf(`"protocol":%q,"targetPort":%d`, protocolOf(declared), declared.ContainerPort)
	recorded := regexp.MustCompile(restricted + `\b`).MatchString(service.Annotations[v1alpha1.AnnotationServedPorts])
	return slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool {
		if p.TargetPort.StrVal == "declared-only" {
			return recorded
		}
		return p.Protocol == protocolOf(declared) &&
			(p.TargetPort.IntVal == declared.ContainerPort || slices.Contains(namesOf(w, declared), p.TargetPort.StrVal))
	})
}

// hasClash reports whether a workload is told that this very port is left out of the app's Service.
func hasClash(result derive.Result, w derive.Workload, declared corev1.ContainerPort) bool {
	targets := append(namesOf(w, declared), fmt.Sprint(declared.ContainerPort))
	return slices.ContainsFunc(result.Problems, func(p derive.Problem) bool {
		return p.Workload == w && p.Reason == v1alpha1.ReasonPortClash &&
			slices.ContainsFunc(targets, func(target string) bool {
				return strings.Contains(p.Message,
					fmt.Sprintf(":%s/%s) is left out of Service shop,", target, protocolOf(declared)))
			})
	})
}

func TestEachPortIsServedOrReported(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		workloads := drawRevisions(t, false)
		result := deriveFrom(deriveFrom(nil, drawRevisions(t, true)...).Services, workloads...)
		for _, w := range workloads {
			for _, container := range w.Template.Spec.Containers {
				declared := container.Ports[0]
				if !servesPort(result.Services[0], w, declared) && !hasClash(result, w, declared) {
					t.Fatalf("%v of %s is not in %q, and nothing says so", declared, w, portsOf(result.Services[0]))
				}
			}
		}
	})
}

func TestRevisionsComeAndGoWithoutMovingAPort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := drawRevisions(t, false)
		slices.SortFunc(all, func(a, b derive.Workload) int { return strings.Compare(a.GetName(), b.GetName()) })
		var (
			present []derive.Workload
			before  derive.Result
		)
		for _, w := range all {
			if len(present) > 0 && rapid.Bool().Draw(t, "one goes") {
				i := rapid.IntRange(0, len(present)-1).Draw(t, "which")
				present = slices.Delete(present, i, i+1)
			}
			present = append(present, w)
			after := deriveFrom(before.Services, present...)
			for _, service := range before.Services[:min(1, len(before.Services))] {
				for _, was := range service.Spec.Ports {
					if slices.ContainsFunc(after.Services[0].Spec.Ports, func(p corev1.ServicePort) bool {
						return p.Name == was.Name && p.Protocol == was.Protocol && p.TargetPort == was.TargetPort &&
							p.Port != was.Port
					}) {
						t.Fatalf("%q became %q", portsOf(service), portsOf(after.Services[0]))
					}
				}
			}
			before = after
		}
	})
}

func TestVersionsGetValidDistinctNames(t *testing.T) {
	version := rapid.StringMatching(`(a{58})?[aA1]([-._aA1]{0,3}[aA1])?`)
	rapid.Check(t, func(t *rapid.T) {
		app, seen := rapid.StringMatching(`s(h{60})?(-p)?`).Draw(t, "app"), map[string]bool{}
		for _, v := range append(rapid.SliceOfDistinct(version, rapid.ID).Draw(t, "versions"), "") {
			name := derive.ServiceName(app, v)
			if errs := validation.IsDNS1035Label(name); len(errs) > 0 || seen[name] {
				t.Fatalf("version %q gives %q, which is taken or invalid: %v", v, name, errs)
			}
			seen[name] = true
		}
	})
}

func FuzzAnnotations(f *testing.F) {
	f.Add("80:http, 9090, 53/udp", `[{"name":"http","port":80,"protocol":"TCP","targetPort":"http"}]`)
	f.Add("80:", `[{"name":"A","port":0},{"name":"a","port":1,"protocol":"TCP","targetPort":1},`+
		`{"name":"a","port":1,"protocol":"TCP","targetPort":2}]`)
	f.Add("", `[{"name":"http","port":70000,"protocol":"TCP","targetPort":"http"}]`)
	f.Fuzz(func(t *testing.T, ports, record string) {
		services := deriveFrom(nil, rev(0, "http=8080")).Services
		services[0].Annotations[v1alpha1.AnnotationServedPorts] = record
		if errs := validationErrors(deriveFrom(services, rev(0, "http=8080 dns=53/UDP|"+ports)).Services[0]); len(errs) > 0 {
			t.Fatal(errs)
		}
	})
}
