//go:build e2e && linux

package e2e

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/e2e/internal/lab"
)

// East hosts a control plane behind a NodePort Service, and west is where its workers are.
// The agent in west dials the attached port, and the test, in the API server's
// role, then reaches one of west's Services through the tunnel.
func TestKonnectivityThroughAnAttachedPort(t *testing.T) {
	ensureJoined(t)
	namespace := newNamespace(t, "konnectivity")
	// Kubernetes allocates the lowest node ports last, so this one is free.
	const agentPort, frontendPort = 30032, 8131
	certificate, key, err := lab.SelfSigned("konnectivity", east.NodeIP)
	must(t, err)
	for _, c := range bothClusters() {
		c.create(t, &corev1.Secret{
			ObjectMeta: objectMeta(namespace, "tls"), Data: map[string][]byte{"crt": certificate, "key": key},
		})
	}

	server := withTLS(deployment(namespace, "tenant", corev1.Container{Image: serverImage, Args: []string{
		"--mode=http-connect", fmt.Sprint("--server-port=", frontendPort), fmt.Sprint("--agent-port=", agentPort),
		"--server-cert=/tls/crt", "--server-key=/tls/key", "--server-ca-cert=/tls/crt",
		"--cluster-cert=/tls/crt", "--cluster-key=/tls/key", "--cluster-ca-cert=/tls/crt",
	}}))
	server.Spec.Template.Spec.Containers = append(server.Spec.Template.Spec.Containers, probe(probePort, "owner"))
	server.Spec.Template.Spec.Containers[1].Name = "owner"
	owned := service(namespace, "tenant")
	owned.Spec.Type = corev1.ServiceTypeNodePort
	east.create(t, server, owned)
	ownersPort := netip.AddrPortFrom(east.NodeIP, uint16(owned.Spec.Ports[0].NodePort)).String()

	attachment := &v1alpha1.PortAttachment{ObjectMeta: objectMeta(namespace, "konnectivity"), Spec: v1alpha1.PortAttachmentSpec{
		ServiceName:         owned.Name,
		Ports:               []v1alpha1.AttachedPort{{Name: "konnectivity-server", Port: agentPort}},
		NodePortFollowsPort: true,
	}}
	east.create(t, attachment)

	target := service(namespace, "web")
	west.create(t, target, withTLS(deployment(namespace, "agent", corev1.Container{Image: agentImage, Args: []string{
		"--proxy-server-host=" + east.NodeIP.String(), fmt.Sprint("--proxy-server-port=", agentPort),
		"--agent-cert=/tls/crt", "--agent-key=/tls/key", "--ca-cert=/tls/crt", "--sync-interval-cap=2s",
	}})))
	worker := west.waitForPod(t, west.createBackend(t, namespace))

	identity, err := tls.X509KeyPair(certificate, key)
	must(t, err)
	config := &tls.Config{ServerName: "konnectivity", Certificates: []tls.Certificate{identity}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(certificate)
	frontend := fmt.Sprintf("%s:%d", east.waitForPod(t, server).ip, frontendPort)
	eventually(t, func() error {
		// This cluster IP is reachable only from west's node.
		got, err := tunnel(t.Context(), config, frontend, net.JoinHostPort(target.Spec.ClusterIP, "80"))
		if err == nil && got != "west" {
			return fmt.Errorf("the tunnel led to %q, want west", got)
		}
		return err
	})

	t.Log("The owner's port works with the attachment, and after it")
	worker.waitForAnswers(t, ownersPort, "owner")
	loop := worker.startTraffic(t, ownersPort)
	must(t, east.Delete(t.Context(), attachment))
	east.waitForDeletion(t, attachment)
	loop.waitForBackends(t, "owner")
	loop.finishWithoutFailures(t, "owner")
	must(t, east.reload(owned))
	if len(owned.Spec.Ports) != 1 {
		t.Errorf("the Service has the ports %v, want only its owner's", owned.Spec.Ports)
	}
}

func withTLS(d *appsv1.Deployment) *appsv1.Deployment {
	spec := &d.Spec.Template.Spec
	spec.Volumes = []corev1.Volume{
		{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "tls"}}},
	}
	spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "tls", MountPath: "/tls"}}
	return d
}

// tunnel fetches / from target by way of an HTTP CONNECT proxy in east.
func tunnel(ctx context.Context, config *tls.Config, proxy, target string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	raw, err := east.Dial(ctx, "tcp", proxy)
	if err != nil {
		return "", err
	}
	conn := tls.Client(raw, config)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	reader := bufio.NewReader(conn)

	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", target)
	opened, err := http.ReadResponse(reader, nil) //nolint:bodyclose // Its body is the tunnel.
	if err != nil {
		return "", err
	}
	if opened.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the Konnectivity server said %s", opened.Status)
	}

	fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\n\r\n", target)
	response, err := http.ReadResponse(reader, nil)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
