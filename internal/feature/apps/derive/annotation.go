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

// choice is one entry of the ports annotation: PORT[:TARGET][/PROTOCOL].
type choice struct {
	number   int32
	target   intstr.IntOrString
	protocol corev1.Protocol // empty if the entry names none
}

// parseChoices reads the ports annotation.
func parseChoices(value string) ([]choice, error) {
	entries := model.List(value)
	if len(entries) > MaxPorts {
		return nil, fmt.Errorf("it has %d entries, and the most is %d", len(entries), MaxPorts)
	}
	var choices []choice
	for _, entry := range entries {
		c, err := parseChoice(entry)
		if err != nil {
			return nil, fmt.Errorf("in %.40q, %w", entry, err)
		}
		if !slices.Contains(choices, c) {
			choices = append(choices, c)
		}
	}
	return choices, nil
}

func parseChoice(entry string) (c choice, err error) {
	entry, protocol, hasProtocol := strings.Cut(entry, "/")
	if c.protocol = corev1.Protocol(strings.ToUpper(model.Trim(protocol))); hasProtocol && !validProtocol(c.protocol) {
		return c, errors.New("the protocol is not tcp, udp or sctp")
	}
	number, target, hasTarget := strings.Cut(entry, ":")
	if c.number, err = parseNumber(number); err != nil {
		return c, err
	}
	switch target = model.Trim(target); {
	case !hasTarget:
		c.target = intstr.FromInt32(c.number)
	case target == "":
		return c, errors.New("the target after the colon is missing")
	case strings.Trim(target, "0123456789") == "":
		c.target.IntVal, err = parseNumber(target)
	default:
		c.target = intstr.FromString(strings.ToLower(target))
	}
	return c, err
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

// resolve finds the container port that an entry means. A port that has a name
// is targeted by it even if the entry gives its number, so that it also reaches
// a revision which has that name on another number.
func (c choice) resolve(declared []corev1.ContainerPort) (port, error) {
	p := port{Number: c.number, Protocol: cmp.Or(c.protocol, corev1.ProtocolTCP), Target: c.target}
	if c.target.Type == intstr.Int {
		return p.named(nameOf(declared, c.target.IntVal, p.Protocol)), nil
	}
	for _, d := range declared {
		if d.Name == c.target.StrVal && (c.protocol == "" || c.protocol == d.Protocol) {
			p.Protocol = d.Protocol
			return p.named(d.Name), nil
		}
	}
	return p, fmt.Errorf("no container has a %s named %.40q", strings.TrimSpace(string(c.protocol)+" port"), c.target.StrVal)
}

// chosenPorts returns the ports that a workload's annotation asks for: none if it is blank.
func chosenPorts(w Workload, annotation string) ([]port, error) {
	choices, err := parseChoices(annotation)
	if err != nil {
		return nil, err
	}
	declared := w.containerPorts()
	var ports []port
	for _, c := range choices {
		p, err := c.resolve(declared)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(ports, func(q port) bool { return q.sameNumber(p) && q.Target == p.Target }) {
			continue
		}
		// One container port may be offered on several numbers. The first has its name.
		if slices.ContainsFunc(ports, p.sameName) {
			p.Name = p.plainName()
		}
		p.ChosenBy = w.String()
		ports = append(ports, p)
	}
	return ports, nil
}
