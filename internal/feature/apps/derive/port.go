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

// MaxPorts is the maximum number of ports on an app's Service.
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

// withName names p after its container port and targets that name. If the container port is unnamed, p gets a
// default name such as tcp-8080.
func (p port) withName(name string) port {
	if name == "" {
		p.Name = p.defaultName()
	} else {
		p.Name, p.Target = name, intstr.FromString(name)
	}
	return p
}

func (p port) defaultName() string {
	return fmt.Sprintf("%s-%d", strings.ToLower(string(p.Protocol)), p.Number)
}

func (p port) sameName(q port) bool { return p.Name == q.Name }

func (p port) sameNumber(q port) bool { return p.Number == q.Number && p.Protocol == q.Protocol }

// sameExceptNumber reports whether two ports have the same name, protocol and target.
func (p port) sameExceptNumber(q port) bool {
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

// servedPorts returns the ports that Patchbay last set on a Service, which may be nil. It prefers the served-ports
// annotation to the spec, so that manual edits of the spec are reverted.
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

// setPorts sets a Service's ports, and records them in the served-ports annotation.
func setPorts(service *corev1.Service, ports []port) {
	record, _ := json.Marshal(append([]port{}, ports...)) // strings and numbers cannot fail
	service.Annotations[v1alpha1.AnnotationServedPorts] = string(record)
	if len(ports) == 0 {
		// A Service with a cluster IP must have a port. No revision asked for this placeholder, so it is not
		// recorded.
		ports = []port{{Name: "default", Number: 80, Protocol: corev1.ProtocolTCP, Target: intstr.FromInt32(80)}}
	}
	for _, p := range ports {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
			Name: p.Name, Port: p.Number, Protocol: p.Protocol, TargetPort: p.Target,
		})
	}
}
