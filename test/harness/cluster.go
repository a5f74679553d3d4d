package harness

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
)

// Cluster is one control plane, and an administrator's client.WithWatch for it.
// It has sandbox.Cluster's Name, Config, StopAPIServer, Compact, Backup and the like.
type Cluster struct {
	*sandbox.Cluster
	Clientset kubernetes.Interface
	env       *Env
}

// fieldManager is used for everything that tests write, so that their objects are never mistaken for Patchbay's.
const fieldManager = client.FieldOwner("test")

// Add creates objects, and updates each with the server's response. For a Pod it also writes the status, and creates
// the Pod's Node, with no addresses, if that does not exist.
func (c *Cluster) Add(t T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		var err error
		if pod, ok := object.(*corev1.Pod); ok {
			err = c.addPod(context.Background(), pod)
		} else {
			err = c.Create(context.Background(), object, fieldManager)
		}
		if err != nil {
			t.Fatalf("creating %s: %v", c.describe(object), err)
		}
	}
}

func (c *Cluster) addPod(ctx context.Context, pod *corev1.Pod) error {
	// The EndpointSlice controller ignores a Pod whose Node it cannot find.
	if pod.Spec.NodeName != "" {
		if err := c.Create(ctx, Node(pod.Spec.NodeName), fieldManager); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	status := pod.Status.DeepCopy()
	if err := c.Create(ctx, pod, fieldManager); err != nil {
		return err
	}
	created := pod.DeepCopy()
	status.QOSClass = pod.Status.QOSClass
	pod.Status = *status
	return c.Status().Patch(ctx, pod, client.MergeFrom(created), fieldManager)
}

// Reload replaces object with the server's copy. Unlike Get, it first clears all the old fields.
func (c *Cluster) Reload(object client.Object) error {
	key := client.ObjectKeyFromObject(object)
	reflect.ValueOf(object).Elem().SetZero()
	object.SetNamespace(key.Namespace)
	object.SetName(key.Name)
	return c.Get(context.Background(), key, object)
}

// Edit reloads object, calls change and writes the result. It retries on a conflict.
func (c *Cluster) Edit(t T, object client.Object, change func()) {
	t.Helper()
	c.edit(t, object, change, func() error { return c.Update(context.Background(), object, fieldManager) })
}

// EditStatus is Edit for the status.
func (c *Cluster) EditStatus(t T, object client.Object, change func()) {
	t.Helper()
	c.edit(t, object, change, func() error { return c.Status().Update(context.Background(), object, fieldManager) })
}

func (c *Cluster) edit(t T, object client.Object, change func(), write func() error) {
	t.Helper()
	backoff := retry.DefaultRetry
	backoff.Steps = 100
	err := retry.RetryOnConflict(backoff, func() error {
		if err := c.Reload(object); err != nil {
			return err
		}
		change()
		return write()
	})
	if err != nil {
		t.Fatalf("editing %s: %v", c.describe(object), err)
	}
}

// Remove deletes objects without waiting for their finalizers. It ignores objects that are already gone.
func (c *Cluster) Remove(t T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		if err := c.Delete(context.Background(), object); client.IgnoreNotFound(err) != nil {
			t.Fatalf("deleting %s: %v", c.describe(object), err)
		}
	}
}

// AddQuota creates a quota, and waits until the API server enforces it.
func (c *Cluster) AddQuota(t T, quota *corev1.ResourceQuota) {
	t.Helper()
	c.Add(t, quota)
	Eventually(t, func() error {
		if err := c.Reload(quota); err != nil || len(quota.Status.Used) > 0 {
			return err
		}
		return fmt.Errorf("%s has not been counted", c.describe(quota))
	})
}

// HasWarning returns a check that an object has a Warning event with a reason, whose message has some text.
func (c *Cluster) HasWarning(object client.Object, reason, text string) func() error {
	return func() error {
		var events corev1.EventList
		err := c.List(context.Background(), &events,
			client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "reason": reason, "type": corev1.EventTypeWarning})
		if err == nil && !slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, text) }) {
			return fmt.Errorf("%s has no %s warning that says %q, but %v", c.describe(object), reason, text, events.Items)
		}
		return err
	}
}

// Has returns a check that an object of this kind and name exists. It reloads object.
func (c *Cluster) Has(object client.Object) func() error {
	return func() error { return c.Reload(object) }
}

// Lacks returns a check that no object of this kind and name exists.
func (c *Cluster) Lacks(object client.Object) func() error {
	return func() error {
		err := c.Reload(object.DeepCopyObject().(client.Object))
		if err == nil {
			return fmt.Errorf("%s exists", c.describe(object))
		}
		return client.IgnoreNotFound(err)
	}
}

// HasAddresses returns a check that a Service's ready addresses are exactly these, in any order.
func (c *Cluster) HasAddresses(namespace, service string, want ...string) func() error {
	want = slices.Sorted(slices.Values(want))
	return func() error {
		got, err := c.ReadyAddresses(context.Background(), namespace, service)
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("%s: Service %s/%s has the ready addresses %v, want %v", c.Name, namespace, service, got, want)
		}
		return err
	}
}

func (c *Cluster) describe(object client.Object) string {
	return fmt.Sprintf("%T %s in %s", object, client.ObjectKeyFromObject(object), c.Name)
}

// DropManagedFields does to an object what a restore from a backup does.
func (c *Cluster) DropManagedFields(t T, object client.Object) {
	t.Helper()
	c.Edit(t, object, func() { object.SetManagedFields(make([]metav1.ManagedFieldsEntry, 1)) })
}

// TakeOver applies a user's own manifest to a Service, server-side, and waits until a controller has recorded that.
func (c *Cluster) TakeOver(t T, service *corev1.Service) {
	t.Helper()
	manifest := fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata: {name: %s, namespace: %s}\nspec: {sessionAffinity: ClientIP}",
		service.Name, service.Namespace)
	ExpectOutput(t, c.Kubectl(t, manifest, "apply", "--server-side", "--force-conflicts", "-f-"), 0)
	Eventually(t, c.HasRecordedTakeover(service))
}

// HasRecordedTakeover checks that a controller has noticed that a Service is a user's now.
func (c *Cluster) HasRecordedTakeover(service *corev1.Service) func() error {
	return func() error {
		if err := c.Reload(service); err != nil || service.Annotations[v1alpha1.AnnotationTakenOver] == "" {
			return errors.Join(err, fmt.Errorf("the takeover of %s is not recorded", service.Name))
		}
		return nil
	}
}
