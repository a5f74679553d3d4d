package controller

import (
	"context"
	"errors"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/virtual/derive"
	"patchbay.dev/patchbay/internal/feature/virtual/inputs"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// tenantSide is the loop that writes to the tenant: status, fromHost copies and.Events.
type tenantSide struct {
	*tenant
	remote    *tenantClients
	refused   refusals
	published *setup
}

// tenantClients last as long as their session.
type tenantClients struct {
	*remote.Session
	writer, k3kWriter *apply.Writer
	events            *report.Events
}

func (s *tenantSide) pass(ctx context.Context, retry bool) error {
	if err := s.Health.Await(ctx); err != nil {
		return errPending
	}
	out := s.begin()
	if out.session == nil {
		s.remote = nil
		s.publish(&s.inTenant, out) // lets go of the old session's cache
		return nil
	}
	k3k := client.ObjectKey{Namespace: s.key.Namespace, Name: derive.K3kClusterOf(out.setup.secret.Name)}
	if s.remote == nil || s.remote.Session != out.session {
		s.remote, retry = &tenantClients{
			Session:   out.session,
			writer:    apply.New(statusAs{out.session.Client, derive.StatusManager(s.key)}, "virtual"),
			k3kWriter: apply.New(statusAs{out.session.Client, derive.K3kManager(k3k)}, "virtual"),
			events:    report.NewEvents(out.session.Client, out.session.Reader),
		}, true
	}
	if retry {
		s.refused = nil
	}
	err := s.mirror(ctx, out.setup, k3k)
	if out.setup.cluster != nil {
		err = errors.Join(err, s.fromHost(ctx, &out))
	}
	if failure := apply.Without(apply.Failure(err), errPending); isRefusal(failure) {
		out.problems = append(out.problems, model.Waiting(v1alpha1.ReasonTenantRefused, "the tenant refused a write: %v", failure))
	} else {
		out.problems = append(out.problems, report.Failed(failure)...)
	}
	if out.clean = err == nil; !errors.Is(err, apply.ErrStale) || s.published == out.setup {
		s.published = out.setup
		s.publish(&s.inTenant, out)
	}

	// A tenant that refuses events must not be able to fill the host's log.
	quiet := logr.NewContext(ctx, logr.Discard())
	for _, notice := range s.state().onHost.notices {
		s.remote.events.Warn(quiet, notice.Source, notice.Problem)
	}
	return err
}

// mirror gives the tenant's Services the status of their host Services.
func (s *tenantSide) mirror(ctx context.Context, job *setup, k3k client.ObjectKey) error {
	seen, err := inputs.Gather(ctx, s.readers(s.remote.Session), nil)
	if err != nil {
		return err
	}
	if job.leaving {
		seen.HostServices = nil
	}
	if job.cluster != nil {
		err = s.writeStatuses(ctx, s.remote.writer, derive.Statuses(s.key, seen.Services, seen.HostServices))
	}
	if job.k3k {
		err = errors.Join(err, s.writeStatuses(ctx, s.remote.k3kWriter, derive.K3kStatuses(k3k, seen.Services, seen.HostServices)))
	}
	return err
}

// writeStatuses sends each Service's UID and version, so nothing lands on a successor of the same name.
func (s *tenantSide) writeStatuses(ctx context.Context, writer *apply.Writer, changes []derive.StatusChange) error {
	var errs []error
	var last *corev1.Service
	for _, change := range changes {
		err := apply.Status(ctx, writer, change.Service, func(next *corev1.Service) { next.Status = change.Status })
		if err == nil {
			last = change.Service
		}
		errs = append(errs, err)
	}
	if last != nil {
		awaitChange(ctx, s.remote.Client, client.ObjectKeyFromObject(last), last.ResourceVersion)
	}
	return errors.Join(errs...)
}

// fromHost brings the tenant's copies of host Services up to date, and notes in out how that went.
func (s *tenantSide) fromHost(ctx context.Context, out *outcome) error {
	owner := derive.TenantOwner(s.key)
	have, err := kube.Owned[corev1.Service](ctx, s.remote.Client, "", owner)
	if err != nil {
		return err
	}
	haveSlices, err := kube.Owned[discoveryv1.EndpointSlice](ctx, s.remote.Client, "", owner)
	if err != nil {
		return err
	}
	entries := out.setup.cluster.Spec.FromHost
	if out.setup.leaving {
		entries = nil
	}
	var want []*corev1.Service
	var errs []error
	c := newCopier(s.remote.Client, s.remote.writer, owner, s.refused)
	for _, entry := range entries {
		offered, err := inputs.GatherOffered(ctx, s.readers(out.session), entry)
		if err != nil {
			return err
		}
		copied := derive.FromHost(s.key, offered)
		out.problems = append(out.problems, copied.Problems...)
		if copied.Service == nil {
			continue
		}
		want = append(want, copied.Service)
		exists, err := c.copy(ctx, offered.Source, copied.Service, copied.Slices)
		switch {
		case apierrors.IsNotFound(err):
			err = s.createNamespace(ctx, copied.Service.Namespace)
		case errors.Is(err, apply.ErrNameTaken):
			out.problems = append(out.problems, model.Stalled(v1alpha1.ReasonNameTaken,
				"the tenant has a Service %s of its own, which is left alone; choose another name in fromHost", entry.To))
			err = errPending
		}
		if exists {
			out.copies++
		}
		errs = append(errs, err)
	}
	errs = append(errs, apply.Prune(ctx, s.remote.writer, owner, have, want))
	_, err = c.finish(ctx, haveSlices)
	s.refused = c.refused
	return errors.Join(append(errs, err)...)
}

// createNamespace leaves it unmarked, as the tenant's own: nothing will delete it. On success the pass is repeated.
func (s *tenantSide) createNamespace(ctx context.Context, name string) error {
	if err := s.remote.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return apply.ErrStale
}

// statusAs is a client that updates status under another field manager.
type statusAs struct {
	client.Client
	manager string
}

func (c statusAs) Status() client.SubResourceWriter {
	return statusWriterAs{c.Client.Status(), c.manager}
}

type statusWriterAs struct {
	client.SubResourceWriter
	manager string
}

func (w statusWriterAs) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	return w.SubResourceWriter.Update(ctx, object, append(options, client.FieldOwner(w.manager))...)
}
