package demo

import (
	"bufio"
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/internal/kube"
)

// stepTimeout limits each wait. It is long, to allow for a busy machine.
const stepTimeout = 2 * time.Minute

// demoFieldOwner is the field manager of the objects that the demo writes on the user's behalf.
const demoFieldOwner = client.FieldOwner("demo")

//go:embed manifests
var manifests embed.FS

func (d *demo) printLine(format string, args ...any) { fmt.Fprintf(d.Out, "   "+format+"\n", args...) }

// command prints a patchbay command line, and returns the command, set up to use the demo's clusters.
func (d *demo) command(ctx context.Context, args ...string) *exec.Cmd {
	d.printLine("$ patchbay %s", strings.Join(args, " "))
	cmd := exec.CommandContext(ctx, d.Binary, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+d.sandbox.Kubeconfig, "KUBECACHEDIR="+filepath.Join(d.sandbox.Dir, "cache"))
	return cmd
}

// runPatchbay runs a patchbay command and prints its output. Its standard error is shown only if it fails.
func (d *demo) runPatchbay(ctx context.Context, line string) error {
	var progress strings.Builder
	cmd := d.command(ctx, strings.Fields(line)...)
	cmd.Stderr = &progress
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("patchbay %s: %w\n%s", line, err, &progress)
	}
	for line := range strings.Lines(string(out)) {
		fmt.Fprintln(d.Out, strings.TrimRight("     "+line, " \n"))
	}
	return nil
}

// createManifest creates the objects in manifests/NAME.yaml.
func createManifest(ctx context.Context, c *sandbox.Cluster, name string) error {
	data, err := manifests.ReadFile("manifests/" + name + ".yaml")
	if err != nil {
		return err
	}
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data)))
	decoder := serializer.NewCodecFactory(kube.Scheme, serializer.EnableStrict).UniversalDeserializer()
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		object, _, err := decoder.Decode(document, nil, nil)
		if err == nil {
			err = c.Create(ctx, object.(client.Object), demoFieldOwner)
		}
		if err != nil {
			return fmt.Errorf("creating %s in %s: %w", name, c.Name, err)
		}
	}
}

// setEndpoints sets the endpoints of a Service in the shop namespace, to simulate Pods starting and stopping.
func setEndpoints(ctx context.Context, c *sandbox.Cluster, service string, addresses ...string) error {
	return setEndpointsAt(ctx, c, service, 8080, addresses...)
}

func setEndpointsAt(ctx context.Context, c *sandbox.Cluster, service string, port int32, addresses ...string) error {
	slice := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Namespace: shopNamespace, Name: service + "-pods"}}
	_, err := controllerutil.CreateOrUpdate(ctx, client.WithFieldOwner(c, string(demoFieldOwner)), slice, func() error {
		slice.Labels = map[string]string{
			discoveryv1.LabelServiceName: service, discoveryv1.LabelManagedBy: string(demoFieldOwner),
		}
		slice.AddressType = discoveryv1.AddressTypeIPv4
		slice.Ports = []discoveryv1.EndpointPort{{Name: new("http"), Port: &port}}
		slice.Endpoints = nil
		for _, address := range addresses {
			slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
				Addresses: []string{address}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)},
			})
		}
		return nil
	})
	return err
}

// await polls until check returns no error, and then prints the text that check returned.
func (d *demo) await(ctx context.Context, check func(context.Context) (string, error)) error {
	var seen string
	var lastErr error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, stepTimeout, true, func(context.Context) (bool, error) {
		seen, lastErr = check(ctx)
		return lastErr == nil, d.checkChildren()
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("after %s: %w", stepTimeout, lastErr)
	} else if err != nil {
		return err
	}
	d.printLine("✔ %s", seen)
	return nil
}

// checkAddresses returns a Service's ready addresses as text, and an error if they are not the wanted ones.
func checkAddresses(ctx context.Context, c *sandbox.Cluster, service client.ObjectKey, want ...string) (string, error) {
	got, err := c.ReadyAddresses(ctx, service.Namespace, service.Name)
	if err == nil && !slices.Equal(got, want) {
		err = fmt.Errorf("in %s, Service %s leads to %v, not %v", c.Name, service, got, want)
	}
	return strings.Join(got, ", "), err
}
