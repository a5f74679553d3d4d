package derive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"patchbay.dev/patchbay/internal/model"
)

// portEntry is one entry of the ports annotation: PORT[:TARGET][/PROTOCOL].
type portEntry struct {
	number   int32
	target   intstr.IntOrString
	protocol corev1.Protocol // empty if the entry names none
}

// parsePortsAnnotation parses the ports annotation and drops duplicate entries.
func parsePortsAnnotation(value string) ([]portEntry, error) {
	entries := model.SplitList(value)
	if len(entries) > MaxPorts {
		return nil, fmt.Errorf("it has %d entries, and the most is %d", len(entries), MaxPorts)
	}
	var parsed []portEntry
	for _, entry := range entries {
		e, err := parsePortEntry(entry)
		if err != nil {
			return nil, fmt.Errorf("in %.40q, %w", entry, err)
		}
		if !slices.Contains(parsed, e) {
			parsed = append(parsed, e)
		}
	}
	return parsed, nil
}

func parsePortEntry(entry string) (e portEntry, err error) {
	entry, protocol, hasProtocol := strings.Cut(entry, "/")
	e.protocol = corev1.Protocol(strings.ToUpper(model.Trim(protocol)))
	if hasProtocol && !validProtocol(e.protocol) {
		return e, errors.New("the protocol is not tcp, udp or sctp")
	}
	number, target, hasTarget := strings.Cut(entry, ":")
	e.number, err = parseNumber(number)
	if err != nil {
		return e, err
	}
	target = model.Trim(target)
	switch {
	case !hasTarget:
		e.target = intstr.FromInt32(e.number)
	case target == "":
		return e, errors.New("the target after the colon is missing")
	case strings.Trim(target, "0123456789") == "":
		e.target.IntVal, err = parseNumber(target)
	default:
		e.target = intstr.FromString(strings.ToLower(target))
	}
	return e, err
}

func parseNumber(s string) (int32, error) {
	number, err := strconv.ParseUint(model.Trim(s), 10, 16)
	if err != nil || number == 0 {
		return 0, fmt.Errorf("%.40q is not a number from 1 to 65535", model.Trim(s))
	}
	return int32(number), nil
}

func validProtocol(p corev1.Protocol) bool {
	return p == corev1.ProtocolTCP || p == corev1.ProtocolUDP || p == corev1.ProtocolSCTP
}

// resolve finds the container port that an entry refers to. A named container port is targeted by name even if the
// entry gives its number, so that the Service also reaches revisions that use the name with another number.
func (e portEntry) resolve(declared []corev1.ContainerPort) (port, error) {
	p := port{Number: e.number, Protocol: cmp.Or(e.protocol, corev1.ProtocolTCP), Target: e.target}
	if e.target.Type == intstr.Int {
		return p.withName(containerPortName(declared, e.target.IntVal, p.Protocol)), nil
	}
	for _, d := range declared {
		if d.Name == e.target.StrVal && (e.protocol == "" || e.protocol == d.Protocol) {
			p.Protocol = d.Protocol
			return p.withName(d.Name), nil
		}
	}
	return p, fmt.Errorf("no container has a %s named %.40q", strings.TrimSpace(string(e.protocol)+" port"), e.target.StrVal)
}

// annotatedPorts returns the ports that a workload's annotation asks for, or none if it is blank.
func annotatedPorts(w Workload, annotation string) ([]port, error) {
	parsed, err := parsePortsAnnotation(annotation)
	if err != nil {
		return nil, err
	}
	declared := w.containerPorts()
	var ports []port
	for _, e := range parsed {
		p, err := e.resolve(declared)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(ports, func(q port) bool { return q.sameNumber(p) && q.Target == p.Target }) {
			continue
		}
		// A container port may be exposed on several numbers. Only the first gets the container port's name.
		if slices.ContainsFunc(ports, p.sameName) {
			p.Name = p.defaultName()
		}
		p.ChosenBy = w.String()
		ports = append(ports, p)
	}
	return ports, nil
}
