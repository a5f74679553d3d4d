package watch

import (
	"cmp"
	"context"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"patchbay.dev/patchbay/internal/kube"
)

const syncTimeout = 3 * time.Minute

// Start returns a filled cache that lasts until ctx ends. At the first lost watch, or past a limit,
// it calls end with the cause, and end must cancel ctx. The caller must call end if Start fails, too.
func Start(ctx context.Context, end context.CancelCauseFunc, server Server, kinds []kube.Kind, limits Limits) (cache.Cache, error) {
	watcher, err := NewWatcher(server, kinds)
	if err != nil {
		return nil, err
	}
	watcher.onLost, watcher.ledger = end, newLedger(limits, end)
	options := watcher.CacheOptions()
	options.HTTPClient, options.Mapper = server.HTTPClient, kube.StaticMapper()
	objects, err := cache.New(server.Config, options)
	if err != nil {
		return nil, err
	}
	if err := watcher.AddInformers(ctx, objects); err != nil {
		return nil, err
	}
	// The owner reports a failure once; the informers would each log it.
	go func() { end(objects.Start(logr.NewContext(ctx, logr.Discard()))) }()

	waiting, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if !objects.WaitForCacheSync(waiting) || ctx.Err() != nil {
		// ctx comes first, since it shows its cause a moment before waiting does.
		return nil, cmp.Or(context.Cause(ctx), context.Cause(waiting))
	}
	return objects, nil
}
