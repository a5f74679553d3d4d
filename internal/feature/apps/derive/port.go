package derive

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// MaxPorts is the most ports that an app's Service has.
const MaxPorts = 256

// port is a port of an app's Service. Its JSON is stored in the served-ports annotation.
type port struct {
	Name     string             `json:"name"`
	Number   int32              `json:"port"`
	Protocol corev1.Protocol    `json:"protocol"`
	Target   intstr.IntOrString `json:"targetPort"`
	// ChosenBy is the workload whose annotation chose the number, if one did.
	ChosenBy string `json:"chosenBy,omitempty"`
}

// named gives p the name of its container port, which may have none.
func (p port) named(name string) port {
	if name == "" {
		p.Name = p.plainName()
	} else {
		p.Name, p.Target = name, intstr.FromString(name)
	}
	return p
}

func (p port) plainName() string {
	return fmt.Sprintf("%s-%d", strings.ToLower(string(p.Protocol)), p.Number)
}

func (p port) sameName(q port) bool { return p.Name == q.Name }

func (p port) sameNumber(q port) bool { return p.Number == q.Number && p.Protocol == q.Protocol }

// sameService reports whether two ports differ at most in their number.
func (p port) sameService(q port) bool {
	return p.Name == q.Name && p.Protocol == q.Protocol && p.Target == q.Target
}

func (p port) String() string {
	return fmt.Sprintf("%s (%d:%s/%s)", p.Name, p.Number, p.Target.String(), p.Protocol)
}

func (p port) valid() bool {
	target := validation.IsValidPortNum(int(p.Target.IntVal))
	if p.Target.Type == intstr.String {
		target = validation.IsValidPortName(p.Target.StrVal)
	}
	return validProtocol(p.Protocol) &&
		len(target)+len(validation.IsDNS1123Label(p.Name))+len(validation.IsValidPortNum(int(p.Number))) == 0
}

// servedPorts returns the ports that Patchbay last gave a Service, which may be
// nil. The record comes before the spec, so that an edit of the spec is undone.
func servedPorts(service *corev1.Service) []port {
	if service == nil {
		return nil
	}
	var ports []port
	if json.Unmarshal([]byte(service.Annotations[v1alpha1.AnnotationServedPorts]), &ports) != nil {
		ports = nil
		for _, p := range service.Spec.Ports {
			ports = append(ports, port{Name: p.Name, Number: p.Port, Protocol: p.Protocol, Target: p.TargetPort})
		}
	}
	return slices.DeleteFunc(ports[:min(len(ports), MaxPorts)], func(p port) bool { return !p.valid() })
}

// setPorts gives a Service its ports, and the record of them.
func setPorts(service *corev1.Service, ports []port) {
	record, _ := json.Marshal(append([]port{}, ports...)) // strings and numbers cannot fail
	service.Annotations[v1alpha1.AnnotationServedPorts] = string(record)
	if len(ports) == 0 {
		// A Service with a cluster IP must have a port. This one is no revision's, so it is not recorded.
		ports = []port{{Name: "default", Number: 80, Protocol: corev1.ProtocolTCP, Target: intstr.FromInt32(80)}}
	}
	for _, p := range ports {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: p.Name, Port: p.Number, Protocol: p.Protocol, TargetPort: p.Target})
	}
}
