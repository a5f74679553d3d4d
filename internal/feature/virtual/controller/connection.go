package controller

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/internal/model"
)

const probeEvery = 5 * time.Second

// tenantLimits cover a tenant's Services, slices and Nodes together.
var tenantLimits = remote.Limits{Objects: 50_000, MiB: 256}

// needs are what a connection is made for. A tenant's credential need allow no more.
type needs struct {
	secret        v1alpha1.SecretKeyReference
	slices, nodes bool
}

func needsOf(job assignment) needs {
	n := needs{secret: job.secret, slices: job.cluster != nil}
	n.nodes = job.cluster != nil && job.cluster.Spec.ToHost != nil && job.cluster.Spec.ToHost.Backends == v1alpha1.BackendsNodePorts
	return n
}

// connection follows a kubeconfig Secret, and keeps a link to the tenant while there is one.
type connection struct {
	needs needs
	stop  context.CancelFunc

	mu      sync.Mutex
	link    *remote.Link
	problem *model.Problem
}

// connect calls wake when the tenant's objects change, and changed when the connection's state does.
func connect(ctx context.Context, h *host, namespace string, n needs, wake, changed func()) *connection {
	ctx, stop := context.WithCancel(ctx)
	c := &connection{needs: n, stop: stop}
	target := n.target(wake)
	target.Changed = func() {
		if _, problem := c.state(); problem != nil {
			log.FromContext(ctx).Info("cannot use the tenant", "reason", problem.Reason, "message", problem.Message)
		}
		changed()
	}
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.hangUp()
	})
	h.watchSecret(ctx, namespace, n.secret.Name, func(secret *selection) {
		c.mu.Lock()
		kubeconfig, problem := n.kubeconfig(namespace, secret)
		same := problem == c.problem || problem != nil && c.problem != nil && *problem == *c.problem
		c.problem = problem
		switch {
		case problem != nil:
			// Deleting the Secret, or the right to read it, revokes the credential.
			c.hangUp()
		case kubeconfig != nil && ctx.Err() == nil:
			if c.link == nil {
				c.link = h.remotes.Open(target)
			}
			c.link.SetKubeconfig(kubeconfig)
		}
		c.mu.Unlock()
		if !same {
			target.Changed()
		}
	})
	return c
}

// hangUp must be called with mu held.
func (c *connection) hangUp() {
	if c.link != nil {
		c.link.Close()
		c.link = nil
	}
}

func (c *connection) close() {
	if c != nil {
		c.stop()
	}
}

// state is as a remote.Link's.
func (c *connection) state() (*remote.Session, *model.Problem) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil {
		return nil, c.problem
	}
	return c.link.State()
}

// kubeconfig returns neither a kubeconfig nor a problem until the Secret has been looked for.
func (n needs) kubeconfig(namespace string, watch *selection) ([]byte, *model.Problem) {
	secrets, known, err := selected[corev1.Secret](watch)
	name := namespace + "/" + n.secret.Name
	switch {
	case apierrors.IsForbidden(err):
		return nil, new(model.Stalled(v1alpha1.ReasonSecretForbidden,
			"Patchbay may not list and watch Secret %s; add %s to the chart value virtualClusters.secretAccess.namespaces, or run: "+
				"kubectl -n %[2]s create rolebinding patchbay-tenant-secrets --clusterrole=patchbay-tenant-secrets --serviceaccount=%s:patchbay",
			name, namespace, v1alpha1.SystemNamespace))
	case !known:
		return nil, nil
	case len(secrets) == 0:
		return nil, new(model.Waiting(v1alpha1.ReasonSecretMissing, "Secret %s does not exist; create it with the tenant's kubeconfig under the key %s", name, n.secret.Key))
	case len(secrets[0].Data[n.secret.Key]) == 0:
		return nil, new(model.Stalled(v1alpha1.ReasonSecretMissing, "Secret %s has nothing under the key %s; its keys are %v",
			name, n.secret.Key, slices.Sorted(maps.Keys(secrets[0].Data))))
	}
	return secrets[0].Data[n.secret.Key], nil
}

func (n needs) target(wake func()) remote.Target {
	objects := map[client.Object]cache.ByObject{&corev1.Service{}: {Transform: slimTenantService}}
	target := remote.Target{
		Objects: objects, Limits: tenantLimits, ProbeEvery: probeEvery,
		Probe: func(ctx context.Context, reader client.Reader) error {
			return reader.List(ctx, &corev1.ServiceList{}, client.InNamespace(metav1.NamespaceDefault), client.Limit(1))
		},
		Attach: func(ctx context.Context, session *remote.Session) error {
			for object := range objects {
				informer, err := session.Cache.GetInformer(ctx, object)
				if err != nil {
					return err
				}
				if _, err := informer.AddEventHandler(onChange(wake)); err != nil {
					return err
				}
			}
			return nil
		},
	}
	if n.slices {
		objects[&discoveryv1.EndpointSlice{}] = cache.ByObject{Transform: kube.KeepApplies}
		target.Index = feature.Index
	}
	if n.nodes {
		objects[&corev1.Node{}] = cache.ByObject{Transform: kube.SlimNode}
	}
	return target
}

// slimTenantService is kube.KeepApplies, but it keeps the record of the status that Patchbay wrote.
func slimTenantService(object any) (any, error) {
	if service, ok := object.(*corev1.Service); ok {
		service.ManagedFields = slices.Clone(slices.DeleteFunc(service.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Operation != metav1.ManagedFieldsOperationApply && !strings.HasPrefix(entry.Manager, v1alpha1.Manager+"/")
		}))
	}
	return object, nil
}
