package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// GatewayReplica stands in for a Pod of the gateway: a Pod object with a made-up address, and a process that listens on the
// loopback address for it.
type GatewayReplica struct {
	Pod *corev1.Pod
	// Loopback is where the process listens.
	Loopback netip.Addr

	peers, local *Port
}

// NewGatewayReplica reserves a replica's ports. addresses are its Pod's, the one to listen for first.
func NewGatewayReplica(ctx context.Context, name string, addresses ...netip.Addr) (*GatewayReplica, error) {
	peers, peersErr := ReservePort(ctx)
	local, localErr := ReservePort(ctx)
	if err := errors.Join(peersErr, localErr); err != nil {
		return nil, err
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: v1alpha1.SystemNamespace, Name: name, Labels: map[string]string{"app.kubernetes.io/name": v1alpha1.GatewayName},
		},
		Spec: corev1.PodSpec{ServiceAccountName: v1alpha1.GatewayName, Containers: []corev1.Container{{
			Name: "gateway", Image: "example.invalid/never-pulled",
			Ports: []corev1.ContainerPort{{Name: "peers", ContainerPort: int32(peers.Number)}, {Name: "local", ContainerPort: int32(local.Number)}},
		}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, PodIP: addresses[0].String()},
	}
	for _, address := range addresses {
		pod.Status.PodIPs = append(pod.Status.PodIPs, corev1.PodIP{IP: address.String()})
	}
	return &GatewayReplica{Pod: pod, Loopback: model.OnLoopback(addresses[0]), peers: peers, local: local}, nil
}

// PeerAddress is where peers can dial the replica.
func (r *GatewayReplica) PeerAddress() string {
	return netip.AddrPortFrom(r.Loopback, uint16(r.peers.Number)).String()
}

// Release gives up the ports.
func (r *GatewayReplica) Release() {
	r.peers.Release()
	r.local.Release()
}

// StartGateway runs `binary gateway` with only the rights that the chart grants it. Its kubeconfig and its log go in dir.
func (c *Cluster) StartGateway(ctx context.Context, binary, dir string, r *GatewayReplica, options ControllerOptions) (*Process, error) {
	args := []string{
		"gateway", "--pod-name=" + r.Pod.Name, "--bind-address=" + r.Loopback.String(), "--metrics-bind-address=0",
		fmt.Sprint("--peer-port=", r.peers.Number), fmt.Sprint("--local-port=", r.local.Number),
	}
	return c.startAs(ctx, v1alpha1.GatewayName, binary, filepath.Join(dir, c.Name+"-"+r.Pod.Name), args, options)
}

// AddReadyPod creates a Pod with its status, and its Node, as a scheduler and a kubelet would.
func (c *Cluster) AddReadyPod(ctx context.Context, pod *corev1.Pod) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}
	if err := c.Create(ctx, node); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	status := *pod.Status.DeepCopy()
	status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	pod.Spec.NodeName = node.Name
	if err := c.Create(ctx, pod); err != nil {
		return err
	}
	created := pod.DeepCopy()
	status.QOSClass = pod.Status.QOSClass
	pod.Status = status
	return c.Status().Patch(ctx, pod, client.MergeFrom(created))
}
