package ports_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

// deployFunc creates or updates the NodePort Service "tenant" with one tool, such as kubectl or Helm. The ports are
// JSON.
type deployFunc func(t *testing.T, namespace, ports string)

func kubectl(args ...string) deployFunc {
	return func(t *testing.T, namespace, ports string) {
		t.Helper()
		manifest := `{"apiVersion":"v1","kind":"Service","metadata":{"name":"tenant"},` +
			`"spec":{"type":"NodePort","ports":` + ports + `}}`
		mustSucceed(t, host.Kubectl(t, manifest, slices.Concat(args, []string{"-n", namespace, "-f", "-"})...))
	}
}

func helm(serverSide string) deployFunc {
	return func(t *testing.T, namespace, ports string) {
		t.Helper()
		mustSucceed(t, host.Helm(t, "upgrade", "--install", "owner", "testdata/owner", "-n", namespace,
			"--server-side="+serverSide, "--set-json", "ports="+ports))
	}
}

const (
	oneOwnerPort  = `[{"name":"api","port":6443}]`
	twoOwnerPorts = `[{"name":"web","port":443},{"name":"api","port":6443,"targetPort":7443}]`
)

func TestPortsSurviveTheOwnersUpdates(t *testing.T) {
	t.Parallel()
	for name, deploy := range map[string]deployFunc{
		"client-side apply": kubectl("apply"), "server-side apply": kubectl("apply", "--server-side"),
		"helm client-side": helm("false"), "helm server-side": helm("true"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			service := tenantService(env.Namespace(t), "")
			deploy(t, service.Namespace, oneOwnerPort)
			attachment := newAttachment(service, "addon", port("dns-tcp", 53),
				v1alpha1.AttachedPort{Name: "dns", Port: 53, Protocol: corev1.ProtocolUDP})
			host.Add(t, attachment)
			waitForReady(t, attachment)
			since := host.Settle(t, 300*time.Millisecond, service.Namespace)

			for _, ports := range []string{twoOwnerPorts, `[{"name":"api","port":7443}]`} {
				deploy(t, service.Namespace, ports)
				harness.Must(t, host.Reload(service))
				for _, want := range attachment.Status.Service.Ports {
					if diff := cmp.Diff(want, *portNamed(t, service, want.Name)); diff != "" {
						t.Errorf("after the owner deployed %s:\n%s", ports, diff)
					}
				}
			}
			writes := slices.DeleteFunc(host.Writes(t, since, service.Namespace), func(r harness.Request) bool {
				return r.Resource != "services"
			})
			if len(writes) > 0 {
				t.Errorf("the owner removed the ports, and the controller added them again: %v", writes)
			}
			deleteAndWait(t, attachment)
			waitForPorts(t, service, "api:7443")
		})
	}
}

func TestPortsReturnAfterReplaceAndRecreate(t *testing.T) {
	t.Parallel()
	service := tenantService(env.Namespace(t), "")
	kubectl("create")(t, service.Namespace, oneOwnerPort)
	attachment := newAttachment(service, "addon", port("agent", 8132))
	host.Add(t, attachment)
	waitForReady(t, attachment)

	kubectl("replace")(t, service.Namespace, twoOwnerPorts)
	waitForPorts(t, service, "web:443", "api:6443", "agent:8132")
	kubectl("replace", "--force")(t, service.Namespace, oneOwnerPort)
	waitForPorts(t, service, "api:6443", "agent:8132")
	waitForReady(t, attachment)
}

// A port is often attached because a chart lacks it, and the chart's next release then adds the same port.
func TestTheOwnerCanTakeOverAnAttachedPort(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		deploy             deployFunc
		name, more, reason string
	}{
		"declared client-side": {kubectl("apply"), "agent", "", v1alpha1.ReasonPortNameClash},
		"declared server-side": {kubectl("apply", "--server-side"), "agent", "", v1alpha1.ReasonPortNameClash},
		"renamed client-side":  {kubectl("apply"), "theirs", "", v1alpha1.ReasonPortNumberClash},
		"renamed by force": {
			kubectl("apply", "--server-side", "--force-conflicts"), "theirs", "", v1alpha1.ReasonPortNumberClash,
		},
		"retargeted by helm": {helm("false"), "agent", `,"targetPort":9`, v1alpha1.ReasonPortNameClash},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			service := tenantService(env.Namespace(t), "")
			c.deploy(t, service.Namespace, oneOwnerPort)
			attachment := newAttachment(service, "addon", port("agent", 8132), port("other", 8133))
			host.Add(t, attachment)
			waitForReady(t, attachment)

			c.deploy(t, service.Namespace, fmt.Sprintf(`[{"name":"api","port":6443},{"name":%q,"port":8132%s}]`,
				c.name, c.more))
			harness.Must(t, host.Reload(service))
			theirs := *portNamed(t, service, c.name)
			waitForReason(t, attachment, c.reason)
			deleteAndWait(t, attachment)
			waitForPorts(t, service, "api:6443", c.name+":8132")
			if diff := cmp.Diff(theirs, *portNamed(t, service, c.name)); diff != "" {
				t.Errorf("the owner's port changed:\n%s", diff)
			}
		})
	}
}

func TestBacksOffWhenTheOwnerKeepsRemovingPorts(t *testing.T) {
	t.Parallel()
	service := tenantService(env.Namespace(t), "")
	attachment := newAttachment(service, "addon", port("agent", 8132))
	host.Add(t, service)

	ctx, stop := context.WithCancel(t.Context())
	var operator sync.WaitGroup
	t.Cleanup(operator.Wait)
	key := client.ObjectKeyFromObject(service)
	operator.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			var own corev1.Service
			if host.Get(ctx, key, &own) == nil && len(own.Spec.Ports) > 1 {
				own.Spec.Ports = own.Spec.Ports[:1]
				_ = host.Update(ctx, &own, client.FieldOwner("operator")) // The next round tries again.
			}
		}, 50*time.Millisecond)
	})
	defer stop()
	host.Add(t, attachment)
	waitForReason(t, attachment, v1alpha1.ReasonPortsStripped, "additionalPorts")

	stop()
	operator.Wait()
	waitForReady(t, attachment)
	waitForPorts(t, service, "api:6443", "agent:8132")
}
