// Relay is the baseline that Patchbay is measured against. It watches one namespace's slices in one cluster and writes
// each to another, 16 at a time, with protobuf and no rate limit, and does nothing else.
//
//	relay KUBECONFIG FROM TO NAMESPACE
package main

import (
	"context"
	"log"
	"os"
	"sync"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	discovery "k8s.io/client-go/kubernetes/typed/discovery/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/workqueue"
)

const workers = 16

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: relay KUBECONFIG FROM TO NAMESPACE")
	}
	ctx, namespace := context.Background(), os.Args[4]
	from, to := connect(os.Args[1], os.Args[2]), connect(os.Args[1], os.Args[3]).EndpointSlices(namespace)

	queue := workqueue.NewTyped[string]()
	add := func(object any) {
		key, _ := cache.MetaNamespaceKeyFunc(object)
		queue.Add(key)
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(from.RESTClient(), "endpointslices", namespace, fields.Everything()),
		ObjectType:    &discoveryv1.EndpointSlice{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: add, UpdateFunc: func(_, now any) { add(now) }},
	})
	var created sync.Map
	for range workers {
		go func() {
			for {
				key, _ := queue.Get()
				object, _, _ := store.GetByKey(key)
				if source, ok := object.(*discoveryv1.EndpointSlice); ok {
					_, exists := created.LoadOrStore(key, true)
					if err := write(ctx, to, source, exists); err != nil {
						log.Fatal(err)
					}
				}
				queue.Done(key)
			}
		}()
	}
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(nil, informer.HasSynced)
	log.Print("synced")
	select {}
}

func write(
	ctx context.Context, to discovery.EndpointSliceInterface, source *discoveryv1.EndpointSlice, exists bool,
) (err error) {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: source.Name, Labels: source.Labels},
		AddressType: source.AddressType, Ports: source.Ports, Endpoints: source.Endpoints,
	}
	if exists {
		_, err = to.Update(ctx, slice, metav1.UpdateOptions{})
	} else {
		_, err = to.Create(ctx, slice, metav1.CreateOptions{})
	}
	return err
}

func connect(kubeconfig, context string) *discovery.DiscoveryV1Client {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig},
		&clientcmd.ConfigOverrides{CurrentContext: context}).ClientConfig()
	if err != nil {
		log.Fatal(err)
	}
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	return discovery.NewForConfigOrDie(config)
}
