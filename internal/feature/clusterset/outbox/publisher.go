package outbox

import (
	"context"
	"sync"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/export"
	"patchbay.dev/patchbay/internal/feature/clusterset/inputs"
	"patchbay.dev/patchbay/internal/feature/clusterset/peer"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// publisher keeps one namespace and name's part of every outbox.
type publisher struct {
	cache   client.Reader
	writer  *apply.Writer
	cluster inputs.Cluster
	// peers are asked only for the conflicts that an export reports.
	peers    *peer.Peers
	intent   *outboxIntent
	resolver *resolver
	trigger  queue.Trigger
	// usingNodes has the keys of the Services that publish node addresses.
	usingNodes sync.Map
}

func (p *publisher) pass(ctx context.Context, key client.ObjectKey) report.Outcome {
	in, err := p.gather(ctx, key)
	if err != nil {
		return report.Outcome{Err: err}
	}
	want := export.Derive(in)
	outcome := report.Outcome{Writes: p.write(ctx, in, want.Outboxes)}
	reportGlobal(&outcome, in, want.Global)
	reportExport(&outcome, in, want.Export)
	return outcome
}

func (p *publisher) gather(ctx context.Context, key client.ObjectKey) (derive.Inputs, error) {
	if err := p.peers.AwaitRestore(ctx); err != nil {
		return derive.Inputs{}, err
	}
	in, err := inputs.Gather(ctx, p.cache, p.cluster, key)
	if err != nil {
		return in, err
	}
	if in.Export != nil {
		in.Offers = p.peers.Offers(key)
	}
	in.Resolved = p.resolver.addresses(key, export.Hostnames(in))
	if !export.UsesNodes(in) {
		p.usingNodes.Delete(key)
	} else if _, known := p.usingNodes.LoadOrStore(key, true); !known {
		// A Node that changed between Gather's read and now did not queue this Service.
		p.trigger.Add(key)
	}
	return in, nil
}

// write brings a Service's part of every outbox up to date. The outboxes that it
// leaves come last, since a peer may read both those and the ones that it enters.
func (p *publisher) write(ctx context.Context, in derive.Inputs, outboxes map[string]wire.Outbox) (writes apply.Writes) {
	owner := wire.PublishedOwner(in.Key)
	p.intent.set(in.Key, federationSetID(in.Federations), outboxes)
	for federation, outbox := range outboxes {
		written := p.writeOutbox(ctx, in, federation, outbox)
		if written.Without(apply.NameTaken).Succeeded() {
			p.intent.markWritten(in.Key, federation)
		}
		writes = append(writes, written...)
	}
	left := func(federation string) bool {
		_, wanted := outboxes[federation]
		return !wanted
	}
	writes = append(writes, apply.Prune(ctx, p.writer, owner, inOutboxes(in.Published, left), nil)...)
	writes = append(writes, apply.Prune(ctx, p.writer, owner, inOutboxes(in.OutboxSlices, left), nil)...)
	p.intent.markDeletionsSent(in.Key)
	return writes
}

func (p *publisher) writeOutbox(ctx context.Context, in derive.Inputs, federation string, want wire.Outbox) apply.Writes {
	owner := wire.PublishedOwner(in.Key)
	here := func(name string) bool { return name == federation }
	stamp := func(slice *discoveryv1.EndpointSlice) *discoveryv1.EndpointSlice {
		return wire.Stamp(slice, time.Now())
	}
	// Slices go first: an importer ignores them until their definition comes, and then has them all.
	writes := p.writer.StampedSlices(ctx, owner, inOutboxes(in.OutboxSlices, here), want.Slices, stamp)
	for _, definition := range want.Definitions {
		_, written := apply.Object(ctx, p.writer, definition, func(next, want *v1alpha1.PublishedService) { next.Spec = want.Spec })
		writes = append(writes, written...)
	}
	return append(writes, apply.Prune(ctx, p.writer, owner, inOutboxes(in.Published, here), want.Definitions)...)
}

func inOutboxes[P client.Object](objects []P, match func(federation string) bool) []P {
	return model.Filter(objects, func(object P) bool {
		federation, isOutbox := wire.FederationOf(object.GetNamespace())
		return isOutbox && match(federation)
	})
}
