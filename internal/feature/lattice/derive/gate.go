package derive

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// Verdict is what one group says of a Pod, and the reason on the Pod's condition.
type Verdict string

// The verdicts. The first three open the gate.
const (
	VerdictHealthy       Verdict = "Healthy"
	VerdictChecksOff     Verdict = "HealthChecksOff"
	VerdictUnused        Verdict = "NoListener"
	VerdictNotRegistered Verdict = "NotRegistered"
	VerdictInitial       Verdict = "AwaitingHealthCheck"
	VerdictUnhealthy     Verdict = "Unhealthy"
	VerdictNoGroup       Verdict = "NoTargetGroup"
)

var explanations = map[Verdict]string{
	VerdictHealthy:       "the target is healthy",
	VerdictChecksOff:     "the target is registered, and health checks are off",
	VerdictUnused:        "the target is registered, and no listener uses the group",
	VerdictNotRegistered: "the target is not registered yet; if that lasts, see the group's conditions",
	VerdictInitial:       "the target awaits its first health check",
	VerdictUnhealthy:     "the target fails its health check; see the check's path and the Pod's security groups",
}

func (v Verdict) opens() bool {
	return v == VerdictHealthy || v == VerdictChecksOff || v == VerdictUnused
}

// Verdicts judges each waiting Pod. They are by UID, so that a Pod never
// inherits a verdict along with an address.
func Verdicts(want Wanted, have Observed) map[types.UID]Verdict {
	verdicts := make(map[types.UID]Verdict, len(want.Waiting))
	members := have.members()
	for uid, target := range want.Waiting {
		state, registered := members[target]
		switch {
		case !registered:
			verdicts[uid] = VerdictNotRegistered
		case state == Healthy:
			verdicts[uid] = VerdictHealthy
		case state == Unused:
			verdicts[uid] = VerdictUnused
		case state == Unavailable || !have.Group.HealthCheck.Enabled:
			verdicts[uid] = VerdictChecksOff
		case state == Unhealthy:
			verdicts[uid] = VerdictUnhealthy
		default:
			verdicts[uid] = VerdictInitial
		}
	}
	return verdicts
}

// Gate returns a Pod's condition, given the verdict of each LatticeTargetGroup
// that it is a target of, by name. All must agree to open it.
func Gate(verdicts map[string]Verdict) corev1.PodCondition {
	condition := corev1.PodCondition{
		Type: v1alpha1.LatticeReadinessGate, Status: corev1.ConditionFalse, Reason: string(VerdictNoGroup),
		Message: "no LatticeTargetGroup has this Pod as a target; create or mend one for its Service, or remove the readiness gate",
	}
	for _, name := range slices.Sorted(maps.Keys(verdicts)) {
		verdict := verdicts[name]
		condition.Reason, condition.Message = string(verdict), fmt.Sprintf("LatticeTargetGroup %s: %s", name, explanations[verdict])
		if !verdict.opens() {
			return condition
		}
	}
	if len(verdicts) > 0 {
		condition.Status = corev1.ConditionTrue
	}
	return condition
}

// Gated reports whether a Pod declares the readiness gate.
func Gated(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: v1alpha1.LatticeReadinessGate})
}

// GateClosed reports whether a Pod's gate has yet to open. An open gate is never shut
// again: trouble in AWS must not take Pods out of their Services.
func GateClosed(pod *corev1.Pod) bool {
	return Gated(pod) && Condition(pod, v1alpha1.LatticeReadinessGate).Status != corev1.ConditionTrue
}

// Started reports whether a Pod has an address and ready containers, and is not going.
func Started(pod *corev1.Pod) bool {
	containers := Condition(pod, corev1.ContainersReady).Status
	return pod.DeletionTimestamp == nil && len(pod.Status.PodIPs) > 0 && (containers == "" || containers == corev1.ConditionTrue)
}

// Condition returns a Pod's condition of a type, or the zero value.
func Condition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// readyButForGates reports whether a Pod is on its way to being ready. That lasts
// past the gate's opening, until the kubelet and the slice have caught up. It is
// over if the Pod turned unready after that: a lost node's Pods keep their other conditions.
func readyButForGates(pod *corev1.Pod) bool {
	ready := Condition(pod, corev1.PodReady)
	after := func(other corev1.PodConditionType) bool {
		return ready.LastTransitionTime.After(Condition(pod, other).LastTransitionTime.Time)
	}
	lost := !GateClosed(pod) && ready.Status != corev1.ConditionTrue && after(corev1.ContainersReady) && after(v1alpha1.LatticeReadinessGate)
	return Started(pod) && !lost
}

type gatedPods struct {
	byName    map[string]*corev1.Pod
	byAddress map[netip.Addr]*corev1.Pod
}

func indexGated(pods []*corev1.Pod) gatedPods {
	index := gatedPods{map[string]*corev1.Pod{}, map[netip.Addr]*corev1.Pod{}}
	for _, pod := range pods {
		if !Gated(pod) {
			continue
		}
		index.byName[pod.Name] = pod
		// A Pod that has ended still shows an address, which may be another's by now.
		if !Started(pod) {
			continue
		}
		for _, ip := range pod.Status.PodIPs {
			address, err := netip.ParseAddr(ip.IP)
			if other := index.byAddress[address]; err == nil && (other == nil || pod.Name < other.Name) {
				index.byAddress[address] = pod
			}
		}
	}
	return index
}

// behind returns an endpoint's Pod, if it is gated. Imported endpoints name no Pod.
func (g gatedPods) behind(endpoint discoveryv1.Endpoint, address netip.Addr) *corev1.Pod {
	ref := endpoint.TargetRef
	if ref == nil {
		return g.byAddress[address]
	}
	if pod := g.byName[ref.Name]; pod != nil && ref.Kind == "Pod" && (ref.UID == "" || ref.UID == pod.UID) {
		return pod
	}
	return nil
}
