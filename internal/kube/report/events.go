package report

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/names"
)

// Event is something to tell the user on an object.
type Event struct {
	Object                client.Object
	Type, Reason, Message string
}

// Warning is the event for a problem.
func Warning(object client.Object, problem model.Problem) Event {
	return Event{Object: object, Type: corev1.EventTypeWarning, Reason: problem.Reason, Message: problem.Message}
}

// Note is the event for something that went well.
func Note(object client.Object, reason, message string) Event {
	return Event{Object: object, Type: corev1.EventTypeNormal, Reason: reason, Message: model.Sanitize(message)}
}

// Events records events in one cluster. An event's name follows from what it
// says, so saying the same again, even after a restart, writes nothing while
// the cluster still has it.
type Events struct {
	client   client.Client
	reader   client.Reader
	recorded *cache.LRUExpireCache
}

// NewEvents returns a recorder. The reader must not be a cache.
func NewEvents(c client.Client, reader client.Reader) *Events {
	return &Events{client: c, reader: reader, recorded: cache.NewLRUExpireCache(4096)}
}

func (e *Events) record(ctx context.Context, event Event) {
	object, reason, message := event.Object, event.Reason, event.Message
	key := client.ObjectKey{
		Namespace: cmp.Or(object.GetNamespace(), metav1.NamespaceDefault),
		Name:      names.Generate(object.GetName(), string(object.GetUID()), reason, message),
	}
	if _, ok := e.recorded.Get(key); ok {
		return
	}
	err := e.reader.Get(ctx, key, &corev1.Event{})
	if apierrors.IsNotFound(err) {
		gvk, _ := apiutil.GVKForObject(object, e.client.Scheme())
		now := metav1.Now()
		err = client.IgnoreAlreadyExists(e.client.Create(ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
			InvolvedObject: corev1.ObjectReference{
				APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind,
				Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
			},
			Type: event.Type, Reason: reason, Message: message,
			Source: corev1.EventSource{Component: v1alpha1.Manager}, ReportingController: v1alpha1.Manager + "/controller",
			FirstTimestamp: now, LastTimestamp: now, Count: 1,
		}, client.FieldOwner(v1alpha1.Manager)))
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "could not record an event", "reason", reason, "message", message)
		return
	}
	e.recorded.Add(key, struct{}{}, 10*time.Minute)
}
