package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
)

// ControllerUser is the name by which the API server knows the controller.
const ControllerUser = "system:serviceaccount:" + v1alpha1.SystemNamespace + ":" + sandbox.ControllerAccount

// Request is a request that a ServiceAccount made, as the API server's audit log records it.
type Request struct {
	Received                     time.Time
	User, Verb                   string
	Group, Resource, Subresource string
	Namespace, Name              string
	Code                         int
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s %s (%d)", r.Verb, path.Join(r.Resource, r.Subresource), path.Join(r.Namespace, r.Name), r.Code)
}

// IsWrite reports whether the request tried to change a stored object. Events and failed attempts count.
func (r Request) IsWrite() bool {
	review := r.Group == "authorization.k8s.io" || r.Group == "authentication.k8s.io"
	return !review && slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

// Requests lists the requests that ServiceAccounts have made since a time, except those for Leases.
func (c *Cluster) Requests(t T, since time.Time) []Request {
	t.Helper()
	log, err := os.ReadFile(c.AuditLog())
	if !errors.Is(err, fs.ErrNotExist) {
		Must(t, err)
	}
	var requests []Request
	for line := range bytes.Lines(log) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // The server is still writing it.
		}
		var event struct {
			Stage, Verb              string
			RequestReceivedTimestamp time.Time
			User                     struct{ Username string }
			ObjectRef                struct{ APIGroup, Resource, Subresource, Namespace, Name string }
			ResponseStatus           struct{ Code int }
		}
		Must(t, json.Unmarshal(line, &event))
		// A watch is logged twice: when it starts and when it ends.
		repeated := event.Verb == "watch" && event.Stage == "ResponseComplete"
		if repeated || event.RequestReceivedTimestamp.Before(since.Truncate(time.Microsecond)) {
			continue
		}
		object := event.ObjectRef
		requests = append(requests, Request{
			Received: event.RequestReceivedTimestamp, User: event.User.Username, Verb: event.Verb,
			Group: object.APIGroup, Resource: object.Resource, Subresource: object.Subresource,
			Namespace: object.Namespace, Name: object.Name, Code: event.ResponseStatus.Code,
		})
	}
	return requests
}

// Writes lists the controller's writes since a time, except those to Leases. If namespaces are given, it lists only
// writes in them.
func (c *Cluster) Writes(t T, since time.Time, namespaces ...string) []Request {
	t.Helper()
	return slices.DeleteFunc(c.Requests(t, since), func(r Request) bool {
		return r.User != ControllerUser || !r.IsWrite() || len(namespaces) > 0 && !slices.Contains(namespaces, r.Namespace)
	})
}

// NoWrites returns a check that Writes is empty.
func (c *Cluster) NoWrites(t T, since time.Time, namespaces ...string) func() error {
	return func() error {
		if writes := c.Writes(t, since, namespaces...); len(writes) > 0 {
			return fmt.Errorf("%s's controller wrote: %v", c.Name, writes)
		}
		return nil
	}
}

// Settle waits until the controllers are idle and this cluster's has not written to these namespaces for at least
// the quiet period. It returns the time after which a test should expect no writes.
func (c *Cluster) Settle(t T, quiet time.Duration, namespaces ...string) time.Time {
	t.Helper()
	Eventually(t, func() error {
		since := time.Now()
		time.Sleep(quiet)
		c.env.waitForIdle(t, func() {})
		return c.NoWrites(t, since, namespaces...)()
	})
	return time.Now()
}
